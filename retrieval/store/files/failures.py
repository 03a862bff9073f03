"""The `failures` table: files that could not be indexed, and why."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from psycopg import Connection, sql

from retrieval.store.files.locations import Location, readable


@dataclass(frozen=True, slots=True)
class Failure:
    location: Location
    reason: str
    attempt: str | None = None
    """What must change for another try to be worthwhile; None if it always is."""

    @property
    def path(self) -> str:
        return os.fsdecode(self.location)


def failures_at(connection: Connection, locations: Sequence[Location]) -> dict[Location, Failure]:
    query = "SELECT location, reason, attempt FROM failures WHERE location = ANY(%b)"
    rows = connection.execute(query, [list(locations)], prepare=False)
    return {row[0]: Failure(*row) for row in rows}


def failure_locations(connection: Connection, condition: sql.Composable) -> list[Location]:
    query = sql.SQL("SELECT location FROM failures WHERE {}").format(condition)
    return [location for (location,) in connection.execute(query)]


def put_failures(connection: Connection, failures: Sequence[Failure]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO failures (location, path, reason, attempt) VALUES (%s, %s, %s, %s)"
            " ON CONFLICT (location) DO UPDATE"
            " SET reason = excluded.reason, attempt = excluded.attempt, failed_at = now()",
            sorted(
                (f.location, readable(f.location), readable(f.reason), f.attempt) for f in failures
            ),
        )


def delete_failures(connection: Connection, locations: Sequence[Location]) -> None:
    query = "DELETE FROM failures WHERE location = ANY(%b)"
    connection.execute(query, [list(locations)], prepare=False)
