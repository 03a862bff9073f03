"""Region graphs, and ranking pictures by them."""
