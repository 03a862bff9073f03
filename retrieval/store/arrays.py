"""numpy arrays as PostgreSQL arrays, with no Python work for each element."""

import struct

import numpy as np
from psycopg import Connection, postgres
from psycopg.abc import AdaptContext
from psycopg.adapt import Dumper, PyFormat
from psycopg.pq import Format

_TYPES = {2: postgres.types["int2"], 4: postgres.types["int4"], 8: postgres.types["int8"]}


class Integers:
    """A statement's parameter: a one-dimensional array of int16, int32 or int64."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values


class _IntegersDumper(Dumper):
    format = Format.BINARY

    def __init__(self, cls: type, context: AdaptContext | None = None, width: int = 4) -> None:
        super().__init__(cls, context)
        self.oid = _TYPES[width].array_oid

    def get_key(self, obj: Integers, format: PyFormat) -> tuple:
        return Integers, obj.values.itemsize

    def upgrade(self, obj: Integers, format: PyFormat) -> "_IntegersDumper":
        return _IntegersDumper(self.cls, width=obj.values.itemsize)

    def dump(self, obj: Integers) -> bytes:
        width = obj.values.itemsize
        elements = np.empty(len(obj.values), [("length", ">i4"), ("value", f">i{width}")])
        elements["length"], elements["value"] = width, obj.values
        dimensions, has_nulls, lower_bound = 1, 0, 1
        header = (dimensions, has_nulls, _TYPES[width].oid, len(elements), lower_bound)
        return struct.pack(">5i", *header) + elements.tobytes()


def accept_integers(connection: Connection) -> None:
    connection.adapters.register_dumper(Integers, _IntegersDumper)


def records(packed: bytes | None, fields: list[tuple[str, str]]) -> np.ndarray:
    """Read `string_agg(record_send(ROW(...)), '')` of integers into a structured array."""
    layout = [("columns", ">i4")]
    for name, kind in fields:
        layout += [(f"type and length of {name}", ">i8"), (name, f">{kind}")]
    return np.frombuffer(packed or b"", layout)[[name for name, _ in fields]].astype(fields)
