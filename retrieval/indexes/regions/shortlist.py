"""Finding the keys nearest to a probe, through a B-tree on their cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from psycopg import Connection

from retrieval.regions.keys import Probe
from retrieval.store.statements import statement

_FIRST_CELLS = 4
_ENTRIES_PER_ROOT = 10
"""A probe reads cells until it has seen this many keys times the root of the collection's size."""


@dataclass(frozen=True)
class Nearest:
    """Images, nearest first, with the Hamming distance of each one's nearest key."""

    ids: np.ndarray
    distances: np.ndarray


def nearest_keys(
    connection: Connection, probes: Sequence[Probe], count: int, allowed: np.ndarray | None
) -> list[Nearest]:
    """For each probe, the images of about its `count` nearest keys, among the `allowed` ids.

    Call it in a `snapshot`, or many cells at once may tempt the planner to scan the table.
    """
    # The highest id stands in for the number of images, which only a scan could tell.
    [(images,)] = connection.execute("SELECT coalesce(max(id), 1) FROM images")
    budget = _ENTRIES_PER_ROOT * math.sqrt(images)
    bitmap = None
    if allowed is not None:
        budget *= len(allowed) / images
        bitmap = np.packbits(np.bincount(allowed) > 0, bitorder="little").tobytes()
    return [_nearest(connection, probe, count, max(budget, count), bitmap) for probe in probes]


def _nearest(
    connection: Connection, probe: Probe, count: int, budget: float, allowed: bytes | None
) -> Nearest:
    """Read ever more cells, nearest first, so that the work is alike in dense and sparse parts."""
    parameters = {"code": f"x{probe.code.tobytes().hex()}", "allowed": allowed, "count": count}
    found: list[tuple[int, int, int]] = []
    start, end, entries = 0, _FIRST_CELLS, 0
    while entries < budget and start < len(probe.cells):
        cells = {"cells": probe.cells[start:end].tolist()}
        query = statement("queries/nearest_region_keys")
        rows = connection.execute(query, parameters | cells, binary=True).fetchall()
        found += rows
        entries += rows[0][2] if rows else 0
        # As many as the density so far calls for, but not so many that a dense cell surprises.
        start, end = end, math.ceil(end * min(1.2 * budget / max(entries, 1), 4))
    ids, distances, _ = np.array(found, np.int64).reshape(-1, 3).T
    best = np.lexsort((ids, distances))[:count]
    first_of_image = best[np.sort(np.unique(ids[best], return_index=True)[1])]
    return Nearest(ids[first_of_image], distances[first_of_image])
