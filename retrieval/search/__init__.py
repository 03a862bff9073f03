"""Workflows that answer queries: they join the algorithms to the store."""
