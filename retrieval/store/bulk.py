"""Binary COPY straight from numpy, with no Python work for each row."""

import numpy as np
from psycopg import Connection, sql

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)  # The signature, no flags and no extension.
_TRAILER = b"\xff\xff"


def copy_rows(connection: Connection, table: str, rows: np.ndarray) -> None:
    """Append a structured array to a table.

    Fields are named after columns and have their exact types: int16 for smallint, float32 for
    real and so on.
    """
    names = rows.dtype.names or ()
    command = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT BINARY)").format(
        sql.Identifier(table), sql.SQL(", ").join(map(sql.Identifier, names))
    )
    fields = [
        (name, [("length", ">i4"), ("value", rows.dtype[name].newbyteorder(">"))]) for name in names
    ]
    tuples = np.empty(len(rows), [("field count", ">i2"), *fields])
    tuples["field count"] = len(names)
    for name in names:
        tuples[name]["length"] = rows.dtype[name].itemsize
        tuples[name]["value"] = rows[name]
    with connection.cursor() as cursor, cursor.copy(command) as copy:
        copy.write(_HEADER)
        copy.write(tuples.view(np.uint8).data)
        copy.write(_TRAILER)
