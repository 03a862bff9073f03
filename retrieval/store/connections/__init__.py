"""Reaching a server: its URL, the state of a session, and what a network or a pooler adds."""
