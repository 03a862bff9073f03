"""Binary COPY straight from numpy, with no Python work for each row."""

import numpy as np
from psycopg import Connection, postgres, sql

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


def bit_strings(codes: np.ndarray) -> np.ndarray:
    """Packed codes (n, bytes) in the binary form of PostgreSQL's `bit`: a length, then the bits."""
    length = np.frombuffer((8 * codes.shape[1]).to_bytes(4), np.uint8)
    values = np.hstack([np.tile(length, (len(codes), 1)), codes])
    return values.view(f"V{values.shape[1]}").ravel()


def rows_of_columns(**columns: np.ndarray) -> np.ndarray:
    """The structured array that `copy_rows` takes."""
    fields = [(name, column.dtype) for name, column in columns.items()]
    return np.rec.fromarrays(list(columns.values()), dtype=fields)


def real_arrays(vectors: np.ndarray) -> np.ndarray:
    """Vectors (n, length) in the binary form of PostgreSQL's `real[]`."""
    values = np.empty(len(vectors), real_array_layout(vectors.shape[1]))
    values["header"] = 1, 0, postgres.types["float4"].oid, vectors.shape[1], 1
    values["items"]["length"], values["items"]["value"] = 4, vectors
    return values.view(f"V{values.itemsize}")


def real_array_layout(length: int) -> np.dtype:
    """The header is the dimensions, whether there are nulls, the type, the length and the start."""
    return np.dtype(
        [("header", ">i4", 5), ("items", [("length", ">i4"), ("value", ">f4")], length)]
    )
