"""Region graphs, after Raveaux, Burie and Ogier. Arrays in, arrays out."""
