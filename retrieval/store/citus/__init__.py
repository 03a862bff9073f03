"""Signatures that are spread over the workers of a Citus cluster."""
