"""Counting what `retrieval duplicates` has and has not got through."""

from psycopg import Connection, sql

from retrieval.store.files.filters import Filter
from retrieval.store.statements import statement


def count_subset(connection: Connection, scope: str, members: Filter) -> tuple[int, int, int, int]:
    """A subset's files and images, and the images that are waiting and that are unchecked."""
    query = sql.SQL(statement("queries/pairs/subset_coverage"))
    [counts] = connection.execute(query.format(scope=scope, members=members.as_sql()))
    return counts


def count_left_out(
    connection: Connection, ours: Filter, theirs: Filter, clones: bool
) -> tuple[int, int, int]:
    """The unchecked and the dismissed pairs, and the whole collection's unreadable files."""
    query = sql.SQL(statement("queries/pairs/pair_coverage"))
    [counts] = connection.execute(
        query.format(ours=ours.as_sql(), theirs=theirs.as_sql(), clones=clones)
    )
    return counts
