"""Reading signatures and keypoints for a search."""

from collections.abc import Iterable
from typing import cast

import numpy as np
from psycopg import Connection
from psycopg.errors import UndefinedTable

from retrieval.errors import RetrievalError
from retrieval.features.keypoints import KEYPOINT
from retrieval.features.views import View
from retrieval.settings import Tolerances
from retrieval.store.arrays import Integers, records
from retrieval.store.citus.shards import is_distributed
from retrieval.store.images import sizes_of
from retrieval.store.statements import statement

_KEYS = [("k2", "i2"), ("k3", "i2"), ("k4", "i2"), ("k5", "i2")]
_CORNERS = [("point_i", "i2"), ("point_j", "i2"), ("point_k", "i2")]
HIT = [("probe", "i4"), ("image_id", "i4"), ("distance", "i8"), *_KEYS, *_CORNERS]


def look_up_parameters(
    probes: np.ndarray, tolerances: Tolerances, max_distance: int = 64, most: int | None = None
) -> dict[str, object]:
    """The parameters of the look-up statement, from the arguments of `look_up`."""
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
    if is_distributed(connection):
        return _look_up_on_workers(connection, parameters)
    [(packed,)] = connection.execute(
        statement("queries/triangles/look_up_signatures"), parameters, binary=True
    )
    return records(packed, HIT)


def _look_up_on_workers(connection: Connection, parameters: dict[str, object]) -> np.ndarray:
    try:
        shards = connection.execute(statement("citus/look_up_signatures"), parameters, binary=True)
    except UndefinedTable:
        raise RetrievalError("the shards have changed; run `retrieval db distribute`") from None
    hits = records(b"".join(packed or b"" for (packed,) in shards), HIT)
    # A worker's snapshot is later than the coordinator's, and may hold images that ours lacks.
    known = sizes_of(connection, np.unique(hits["image_id"]).tolist())
    hits = hits[np.isin(hits["image_id"], list(known))]
    # Shards answer in any order, and ties must fall as they do on one server.
    place = np.argsort(cast(Integers, parameters["number"]).values)
    return hits[np.argsort(place[hits["probe"]], kind="stable")]


def read_views(connection: Connection, image_ids: Iterable[int]) -> dict[int, View]:
    """The keypoints of each of these images that exists, by id."""
    query = (
        "SELECT id, points, width, height FROM images JOIN image_keypoints ON image_id = id"
        " WHERE id = ANY(%(ids)b) AND image_id = ANY(%(ids)b)"
    )
    rows = connection.execute(query, {"ids": _ids(image_ids)}, binary=True)
    return {id: View.of(np.frombuffer(points, KEYPOINT), *size) for id, points, *size in rows}


def read_signatures(connection: Connection, image_ids: Iterable[int]) -> dict[int, np.ndarray]:
    """Each image's k1 to k5."""
    ids = _ids(image_ids)
    rows = connection.execute(statement("queries/triangles/image_signatures"), [ids], binary=True)
    packed: dict[int, bytes] = dict(rows)
    return {id: records(packed.get(id), [("k1", "i8"), *_KEYS]) for id in ids.values.tolist()}


def read_whole_signatures(connection: Connection, image_ids: Iterable[int]) -> np.ndarray:
    """All signatures of these images, in no order: keys, code, corners and `image_id`."""
    query = statement("queries/triangles/whole_signatures")
    [(packed,)] = connection.execute(query, [_ids(image_ids)], binary=True)
    return records(packed, [("k1", "i8"), ("code", "i8"), ("image_id", "i4"), *_KEYS, *_CORNERS])


def _ids(image_ids: Iterable[int]) -> Integers:
    return Integers(np.fromiter(image_ids, np.int32))


def sample_keypoints(connection: Connection, images: int) -> np.ndarray:
    """The KEYPOINT rows of so many images, the same ones on every run."""
    rows = connection.execute(
        statement("queries/triangles/sample_keypoints"), [images], binary=True
    )
    return np.frombuffer(b"".join(points for (points,) in rows), KEYPOINT)
