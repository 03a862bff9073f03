"""The `dismissals` table, and its mark on `matches`."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from psycopg import Connection, sql

from retrieval.store.files.locations import Location
from retrieval.store.pairs.verdicts import forget_verdicts
from retrieval.store.statements import statement


class StoredFile(NamedTuple):
    image_id: int
    hash: bytes
    location: Location


def file_at(connection: Connection, location: Location) -> StoredFile | None:
    query = "SELECT id, hash, location FROM files JOIN images ON id = image_id WHERE location = %s"
    row = connection.execute(query, [location]).fetchone()
    return StoredFile(*row) if row else None


def set_dismissed(connection: Connection, a: StoredFile, b: StoredFile, dismissed: bool) -> bool:
    """False if the files are not a pair. One file twice stands for its cloned areas."""
    are_identical = a.hash == b.hash and a != b
    if not are_identical:
        marked = connection.execute(
            "UPDATE matches SET dismissed = %(dismissed)s"
            " WHERE (image_id, other_id) IN ((%(a)s, %(b)s), (%(b)s, %(a)s))",
            {"dismissed": dismissed, "a": a.image_id, "b": b.image_id},
        )
        if not marked.rowcount:
            return False
    forget_verdicts(connection, [a.image_id, b.image_id])
    locations = [a.location, b.location] if are_identical else [b"", b""]
    connection.execute(
        "INSERT INTO dismissals VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING"
        if dismissed
        else "DELETE FROM dismissals"
        " WHERE (hash_a, hash_b, location_a, location_b) = (%s, %s, %s, %s)",
        [*sorted([a.hash, b.hash]), *sorted(locations)],
    )
    return True


def move_dismissals(
    connection: Connection, moves: Sequence[tuple[bytes, Location, Location]]
) -> None:
    """Follow identical files that have moved, each given as its hash, old path and new path."""
    if moves:
        columns = list(map(list, zip(*moves, strict=True)))
        connection.execute(statement("queries/pairs/move_dismissals"), columns, prepare=False)


def dismissed_files(
    connection: Connection, condition: sql.Composable
) -> list[tuple[bytes, Location]]:
    """The hash and path of each file in a dismissed identical pair, if its `location` passes."""
    query = sql.SQL(
        "SELECT DISTINCT hash_a, location"
        " FROM dismissals, unnest(ARRAY[location_a, location_b]) AS location WHERE {}"
    )
    return connection.execute(query.format(condition)).fetchall()


def dismissed_copies(
    connection: Connection, image_ids: Sequence[int]
) -> set[tuple[int, frozenset[str]]]:
    """The image and the two paths of each dismissed pair of identical files."""
    rows = connection.execute(
        "SELECT id, location_a, location_b FROM images JOIN dismissals ON hash = hash_a"
        " WHERE id = ANY(%b::integer[]) AND location_a <> ''",
        [list(image_ids)],
    )
    return {(id, frozenset(map(os.fsdecode, locations))) for id, *locations in rows}
