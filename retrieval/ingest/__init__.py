"""Workflows that change a collection."""
