"""Turns vectors into what a B-tree can search: a cell to look in, and a code to rank by."""

from dataclasses import dataclass

import numpy as np

from retrieval.regions.summary import unit

CODE_BITS = 256


@dataclass(frozen=True, eq=False)
class Quantiser:
    """An inverted file with binary codes, over the principal components of one kind of vector."""

    mean: np.ndarray
    """(inputs,)"""
    axes: np.ndarray
    """(inputs, components)"""
    cells: np.ndarray
    """(cells, components) unit vectors."""
    planes: np.ndarray
    """(components, CODE_BITS) A code's bits say on which side of each a point lies."""

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Points on the unit sphere, which the other methods take."""
        return unit((vectors - self.mean) @ self.axes)

    def nearest_cell(self, points: np.ndarray) -> np.ndarray:
        """The number of each point's cell."""
        return (points @ self.cells.T).argmax(axis=-1)

    def cells_by_distance(self, points: np.ndarray) -> np.ndarray:
        """For each point, the numbers of all cells, the nearest first."""
        return np.argsort(-points @ self.cells.T, axis=-1)

    def encode(self, points: np.ndarray) -> np.ndarray:
        """Packed bits, whose Hamming distance grows with the angle between two points."""
        return np.packbits(points @ self.planes > 0, axis=-1)
