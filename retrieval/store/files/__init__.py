"""The paths to images: their rows, their metadata, and the folders that they lie in."""
