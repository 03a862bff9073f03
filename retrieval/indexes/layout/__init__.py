"""Labelled objects with the signatures of their triangles, and ranking scenes by them."""
