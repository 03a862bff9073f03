"""The `roots` table, which tells files that are offline from files that were deleted."""

from collections.abc import Iterable
from functools import cache, partial

from psycopg import Connection

from retrieval.store.files import rows_where
from retrieval.store.locations import Location, at_or_under, is_gone, readable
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
        self._all = {root for (root,) in connection.execute("SELECT location FROM roots")}
        self._is_offline = cache(partial(_is_offline, connection))

    def offline(self) -> list[Location]:
        return sorted(filter(self._is_offline, self._all))

    def offline_above(self, location: Location) -> Location | None:
        """The outermost offline root above a file, if there is one."""
        parts = location.split(b"/")
        folders = (b"/".join(parts[:depth]) for depth in range(2, len(parts)))
        return next(
            (root for root in folders if root in self._all and self._is_offline(root)), None
        )


def _is_offline(connection: Connection, root: Location) -> bool:
    """A disk that is not mounted leaves no folder, or one with none of its files."""
    gone = (
        is_gone(row.location) for row in rows_where(connection, at_or_under(root)) if row.is_on_disk
    )
    return next(gone, False) and (is_gone(root) or all(gone))
