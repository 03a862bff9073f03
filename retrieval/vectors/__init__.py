"""One vector for a whole picture, and the cells and codes that shortlist it. Arrays in and out."""
