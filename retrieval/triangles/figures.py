"""Labelled points with the polygons chosen among them, and the parts that choices are made of."""

from collections.abc import Iterable
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from retrieval.triangles import signatures


class Figure(NamedTuple):
    """A picture as the Δ-TSR paper sees it."""

    frames: np.ndarray
    """(n, 4) float32: x, y, size and angle in radians."""
    labels: np.ndarray
    """(n,), from 1."""
    corners: np.ndarray
    """(m, degree) rows of the points."""

    def signatures(self) -> np.ndarray:
        """One SIGNATURE row for each triangle, without codes."""
        return signatures.sign(self.frames, self.corners, self.labels[self.corners])

    def probes(self, angle_tolerance: int) -> tuple[np.ndarray, np.ndarray]:
        """The signatures to look up, and the triangle that each came from."""
        labels = self.labels[self.corners]
        return signatures.probes(self.frames, self.corners, labels, angle_tolerance)


def distances(places: np.ndarray) -> np.ndarray:
    """The (n, n) distances between (n, 2) places."""
    x, y = places.T
    return np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2)


def subsets(count: int, size: int) -> np.ndarray:
    """A row for each way to choose `size` of the numbers below `count`."""
    flat = np.fromiter(chain.from_iterable(combinations(range(count), size)), np.int32)
    return flat.reshape(-1, size)


def around(pivots: np.ndarray, members: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """Each pivot with those of its row's members that each row of `pattern` picks."""
    others = members[:, pattern].reshape(-1, pattern.shape[1])
    return np.column_stack([np.repeat(pivots, len(pattern)), others])


def distinct(parts: Iterable[np.ndarray], degree: int) -> np.ndarray:
    """Join arrays of corners, dropping what overlapping neighbourhoods repeat."""
    corners = np.sort(np.concatenate([np.empty((0, degree), np.int32), *parts]), axis=1)
    corners = corners[np.lexsort(corners.T[::-1])]
    return corners[np.diff(corners, axis=0, prepend=-1).any(axis=1)]
