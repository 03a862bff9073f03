"""The methods that are here only to be compared with. The default search imports none of them."""
