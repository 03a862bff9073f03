"""The `indexes` table: which kinds of rows a collection keeps, and in which tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from psycopg import Connection, sql
from psycopg.types.json import Jsonb

from retrieval.store.recipe import next_generation


def list_index(
    connection: Connection, name: str, tables: Sequence[str], settings: Mapping[str, Any]
) -> None:
    """Record an index, which later ingests keep up. It is complete only if there is no image."""
    connection.execute(
        "INSERT INTO indexes VALUES (%s, %s, %s, NOT EXISTS (SELECT FROM images))",
        [name, list(tables), Jsonb(settings)],
    )
    next_generation(connection)


def unlist_index(connection: Connection, name: str) -> None:
    connection.execute("DELETE FROM indexes WHERE name = %s", [name])
    next_generation(connection)


def mark_complete(connection: Connection, name: str) -> None:
    connection.execute("UPDATE indexes SET is_complete = true WHERE name = %s", [name])


def mark_incomplete(connection: Connection, name: str) -> None:
    connection.execute(
        "UPDATE indexes SET is_complete = false WHERE name = %s AND is_complete", [name]
    )


def replace_settings(connection: Connection, name: str, settings: Mapping[str, Any]) -> None:
    connection.execute("UPDATE indexes SET settings = %s WHERE name = %s", [Jsonb(settings), name])
    next_generation(connection)


def incomplete_indexes(connection: Connection) -> list[str]:
    query = "SELECT name FROM indexes WHERE NOT is_complete ORDER BY name"
    return [name for (name,) in connection.execute(query)]


def index_tables(connection: Connection) -> list[str]:
    """Every table that one of the collection's indexes has rows in."""
    query = "SELECT DISTINCT unnest(tables) FROM indexes ORDER BY 1"
    return [table for (table,) in connection.execute(query)]


def delete_rows(connection: Connection, tables: Iterable[str], image_ids: Sequence[int]) -> None:
    """Delete images' rows from tables, by index whatever the planner's statistics say."""
    delete = sql.SQL("DELETE FROM {} WHERE image_id = ANY(%b::integer[])")
    ids = [int(image_id) for image_id in image_ids]
    connection.execute("SET LOCAL enable_seqscan = off")
    for table in tables:
        connection.execute(delete.format(sql.Identifier(table)), [ids], prepare=False)
    connection.execute("SET LOCAL enable_seqscan TO DEFAULT")
