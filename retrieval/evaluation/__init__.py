"""Measuring search methods on labelled pictures."""
