"""Paths as the tables keep them: exact bytes in `location`, and text for people in `path`."""

import os

from psycopg import sql

Location = bytes

MAX_LOCATION = 2000  # A B-tree entry holds about 2,700 bytes.


def readable(text: Location | str) -> str:
    """Text that PostgreSQL accepts, with bytes that are not UTF-8 written as \\xNN."""
    return os.fsencode(text).decode(errors="backslashreplace")


def at_or_under(location: Location) -> sql.Composed:
    """The condition that a row's location is this one or lies below it, as ranges of its key."""
    folder = location.rstrip(b"/")
    # "0" is the byte after "/".
    return sql.SQL("(location = {} OR location >= {} AND location < {})").format(
        location, folder + b"/", folder + b"0"
    )


def is_gone(location: Location) -> bool:
    """Whether there is certainly nothing at this path. A refusal or an I/O error is not that."""
    try:
        os.stat(location)  # noqa: PTH116 (pathlib takes no bytes)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        pass
    return False
