"""Reading stored region graphs, many at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from psycopg import Connection

from retrieval.regions.features import FEATURES
from retrieval.regions.graph import REGION, GraphStack
from retrieval.regions.summary import SUMMARY
from retrieval.store.shortlist import Keys

REGION_KEYS = Keys("region_keys", entries_per_root=10)


@dataclass(frozen=True)
class StoredGraphs:
    """In order of id. Images that are no longer stored are left out."""

    ids: np.ndarray
    sizes: np.ndarray
    """Each image's width and height."""
    stack: GraphStack
    features: np.ndarray
    """A row for each region of the stack."""
    summaries: np.ndarray


def graph_ids(connection: Connection) -> np.ndarray:
    rows = connection.execute("SELECT image_id FROM region_graphs ORDER BY image_id", binary=True)
    return np.array([image_id for (image_id,) in rows], np.int32)


def read_graphs(connection: Connection, ids: np.ndarray) -> StoredGraphs:
    columns = "width, height, regions, features, summary"
    found, widths, heights, regions, features, summaries = _select(
        connection, columns, "region_graphs JOIN images ON id = image_id", ids
    )
    return StoredGraphs(
        ids=np.array(found, np.int32),
        sizes=np.array([widths, heights], np.int32).T,
        stack=_stack(regions),
        features=_joined(features, np.dtype("<f2")).reshape(-1, FEATURES),
        summaries=_joined(summaries, SUMMARY),
    )


def read_summaries(connection: Connection, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids that are stored, and their summaries."""
    found, summaries = _select(connection, "summary", "region_graphs", ids)
    return np.array(found, np.int32), _joined(summaries, SUMMARY)


def read_stack(connection: Connection, ids: np.ndarray | None) -> tuple[np.ndarray, GraphStack]:
    """The ids that are stored, and their graphs without features. None reads every image."""
    found, regions = _select(connection, "regions", "region_graphs", ids)
    return np.array(found, np.int32), _stack(regions)


def _select(
    connection: Connection, columns: str, source: str, ids: np.ndarray | None
) -> list[Sequence]:
    """The ids and the columns, each as a sequence."""
    # Behind a sub-select, the planner takes the ids for a few, and so keeps to the index.
    where = "" if ids is None else "WHERE image_id = ANY((SELECT %s::integer[])::integer[])"
    # As text, which psycopg passes on whole; it would convert a list item by item.
    parameters = [] if ids is None else ["{" + ",".join(map(str, ids.tolist())) + "}"]
    query = f"SELECT image_id, {columns} FROM {source} {where} ORDER BY image_id"
    cursor = connection.execute(query, parameters, binary=True, prepare=False)
    return list(zip(*cursor.fetchall(), strict=True)) or [() for _ in cursor.description or ()]


def _stack(packed: Sequence[bytes]) -> GraphStack:
    sizes = [len(regions) // REGION.itemsize for regions in packed]
    return GraphStack.from_sizes(_joined(packed, REGION), sizes)


def _joined(values: Iterable[bytes], dtype: np.dtype) -> np.ndarray:
    # Writable like a query's own arrays, or numba would compile each kernel a second time.
    return np.frombuffer(bytearray().join(values), dtype)
