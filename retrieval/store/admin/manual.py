"""The schema's own comments as Markdown, which is docs/reference/schema.md."""

from collections.abc import Iterator

from psycopg import Connection

from retrieval.store.schema import require_current
from retrieval.store.statements import statement

_INTRODUCTION = (
    "`retrieval db schema` prints this page from the database's own comments, which psql shows",
    "with `\\d+` and `\\df+`. [SQL](../guide/sql.md) has a diagram and a first walk through them.",
)


def manual(connection: Connection) -> Iterator[str]:
    """The page, a line at a time."""
    require_current(connection)
    entries = connection.execute(statement("admin/schema_comments")).fetchall()
    yield from ("# Schema", "", *_INTRODUCTION)
    for section in "Tables", "Views", "Functions":
        yield from ("", f"## {section}")
        for kind, name, comment, columns, definitions in entries:
            if kind != section:
                continue
            yield from ("", f"### {name}", "", comment or "")
            if columns:
                yield from ("", "| Column | Type | Meaning |", "| --- | --- | --- |")
                for column, column_type, meaning in columns:
                    yield f"| `{column}` | {column_type} | {meaning or ''} |"
            if definitions:
                yield from ("", "```sql", *definitions, "```")
