"""The pictures inside a file: a module for each kind of file.

Callers need three modules. `kinds` says what a file is, and `contents` reads it, with
`pictures_in` and `picture_at`. `records` holds what those two return.
"""
