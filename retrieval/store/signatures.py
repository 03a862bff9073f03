"""Reading signatures and keypoints for a search."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from psycopg import Connection

from retrieval.store.arrays import Integers, accept_integers, records
from retrieval.store.statements import statement
from retrieval.triangles.keypoints import KEYPOINT
from retrieval.triangles.similarity import Tolerances
from retrieval.triangles.views import View

_KEYS = [("k2", "i2"), ("k3", "i2"), ("k4", "i2"), ("k5", "i2")]
_CORNERS = [("point_i", "i2"), ("point_j", "i2"), ("point_k", "i2")]
HIT = [("probe", "i4"), ("image_id", "i4"), ("distance", "i8"), *_KEYS, *_CORNERS]


class StoredImage(NamedTuple):
    id: int
    width: int
    height: int


@contextmanager
def snapshot(connection: Connection) -> Iterator[None]:
    """One consistent, read-only view, in which look-ups use their index whatever the statistics."""
    accept_integers(connection)
    try:
        connection.execute(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
            " SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;"
            " SET LOCAL max_parallel_workers_per_gather = 0"
        )
        yield
    finally:
        if not connection.broken:
            connection.commit()  # A rollback would make psycopg forget its prepared statements.


def look_up_parameters(
    probes: np.ndarray, tolerances: Tolerances, max_distance: int = 64, most: int | None = None
) -> dict[str, object]:
    # In key order, consecutive probes find their pages still in the cache.
    order = np.argsort(probes["k1"]).astype(np.int32)
    names = ("code", "k1", "k2", "k3", "k4", "k5")
    return {name: Integers(probes[name][order]) for name in names} | {
        "number": Integers(order),
        "angle_tolerance": tolerances.angle,
        "orientation_tolerance": tolerances.orientation,
        "max_distance": max_distance,
        "most": most,
    }


def look_up(
    connection: Connection,
    probes: np.ndarray,
    tolerances: Tolerances,
    max_distance: int = 64,
    most: int | None = None,
) -> np.ndarray:
    """HIT rows: the signatures within the tolerances of each probe.

    At most `most` are read for a probe. Of those, the ones whose code differs from the probe's by
    over `max_distance` bits are dropped.
    """
    parameters = look_up_parameters(probes, tolerances, max_distance, most)
    [(packed,)] = connection.execute(statement("look_up_signatures"), parameters, binary=True)
    return records(packed, HIT)


def read_views(connection: Connection, image_ids: Iterable[int]) -> dict[int, View]:
    query = (
        "SELECT id, points, width, height FROM images JOIN image_keypoints ON image_id = id"
        " WHERE id = ANY(%(ids)b) AND image_id = ANY(%(ids)b)"
    )
    rows = connection.execute(query, {"ids": _ids(image_ids)}, binary=True)
    return {id: View.of(np.frombuffer(points, KEYPOINT), *size) for id, points, *size in rows}


def read_signatures(connection: Connection, image_ids: Iterable[int]) -> dict[int, np.ndarray]:
    """Each image's k1 to k5."""
    rows = connection.execute(statement("image_signatures"), [_ids(image_ids)], binary=True)
    return {id: records(packed, [("k1", "i8"), *_KEYS]) for id, packed in rows}


def image_by_id(connection: Connection, image_id: int) -> StoredImage | None:
    query = "SELECT id, width, height FROM images WHERE id = %s"
    row = connection.execute(query, [image_id]).fetchone()
    return StoredImage(*row) if row else None


def has_images(connection: Connection) -> bool:
    return bool(connection.execute("SELECT FROM images LIMIT 1").rowcount)


def _ids(image_ids: Iterable[int]) -> Integers:
    return Integers(np.fromiter(image_ids, np.int32))
