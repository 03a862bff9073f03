"""The `roots` table, which tells files that are offline from files that were deleted."""

import os
from collections.abc import Iterable
from functools import cache

from psycopg import Connection

from retrieval.store.locations import Location, readable
from retrieval.store.statements import statement


def add_roots(connection: Connection, roots: Iterable[Location]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO roots (location, path) VALUES (%s, %s) ON CONFLICT DO NOTHING",
            [(root, readable(root)) for root in sorted(roots)],
        )


def drop_unused_roots(connection: Connection) -> None:
    connection.execute(statement("drop_unused_roots"))


class Roots:
    """The collection's roots, each looked at on disk at most once."""

    def __init__(self, connection: Connection) -> None:
        self.all: set[Location] = {
            root for (root,) in connection.execute("SELECT location FROM roots")
        }
        self._is_offline = cache(is_offline)

    def offline_above(self, location: Location) -> Location | None:
        """The outermost root above a file that is gone, empty or unreadable, if there is one."""
        parts = location.split(b"/")
        folders = (b"/".join(parts[:depth]) for depth in range(2, len(parts)))
        return next((root for root in folders if root in self.all and self._is_offline(root)), None)


def is_offline(root: Location) -> bool:
    """An unmounted disk leaves no folder, or an empty one but for a desktop's hidden files."""
    try:
        with os.scandir(root) as entries:
            return all(entry.name.startswith(b".") for entry in entries)
    except OSError:
        return True
