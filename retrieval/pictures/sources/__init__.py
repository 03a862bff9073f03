"""The pictures inside a file: a module for each kind of file.

Callers need four modules. `kinds` says what a file is, and `contents` reads it, with
`pictures_in` and `picture_at`. `records` and `position` hold what those two return.
"""
