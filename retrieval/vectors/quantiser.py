"""Turns vectors into what a B-tree can search: a cell to look in, and a code to rank by."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np

_ROUNDS = 8  # of k-means; cells only have to be of about equal size


@dataclass(frozen=True)
class Probe:
    """Where a query's vector looks for its neighbours."""

    cells: np.ndarray
    """All cells of its kind of vector, from the nearest to the farthest."""
    code: np.ndarray


@dataclass(frozen=True, eq=False)
class Quantiser:
    """An inverted file with binary codes, for one kind of vector."""

    mean: np.ndarray
    """(inputs,)"""
    axes: np.ndarray | None
    """(inputs, components): the principal components, or None to use the vectors as they are."""
    cells: np.ndarray
    """(cells, components) unit vectors."""
    planes: np.ndarray
    """(components, bits) A code's bits say on which side of each a point lies."""

    @classmethod
    def untrained(cls, dimensions: int, bits: int) -> "Quantiser":
        """One cell for everything, which is all that a small collection needs."""
        origin = np.zeros(dimensions, np.float32)
        return cls(origin, None, origin[None], random_planes(dimensions, bits))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Quantiser":
        parts = unpack_halves(data)
        return cls(parts["mean"], parts.get("axes"), parts["cells"], parts["planes"])

    def to_bytes(self) -> bytes:
        """Rounds to float16."""
        return pack_halves({name: part for name, part in vars(self).items() if part is not None})

    def fitted(self, vectors: np.ndarray, cells: int) -> "Quantiser":
        """With the mean of these vectors and so many cells among them, by spherical k-means."""
        mean = vectors.mean(axis=0)
        points = unit(vectors - mean)
        centres = points[np.random.default_rng(0).permutation(len(points))[:cells]]
        for _ in range(_ROUNDS):
            members = (points @ centres.T).argmax(axis=1) == np.arange(cells)[:, None]
            centres = unit(members.astype(np.float32) @ points + 1e-3 * centres)
        return Quantiser(mean, None, centres, self.planes)

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Points on the unit sphere, which `nearest_cell` and `encode` take."""
        centred = vectors - self.mean
        return unit(centred if self.axes is None else centred @ self.axes)

    def nearest_cell(self, points: np.ndarray) -> np.ndarray:
        return (points @ self.cells.T).argmax(axis=-1)

    def encode(self, points: np.ndarray) -> np.ndarray:
        """Packed bits, whose Hamming distance grows with the angle between two points."""
        return np.packbits(points @ self.planes > 0, axis=-1)

    def probes(self, vectors: np.ndarray, first_cell: int) -> list[Probe]:
        """One for each vector, with the cells numbered from `first_cell`."""
        points = self.project(vectors)
        cells = first_cell + np.argsort(-points @ self.cells.T, axis=-1)
        return list(map(Probe, cells, self.encode(points)))


@cache
def random_planes(dimensions: int, bits: int) -> np.ndarray:
    """(dimensions, bits). Orthogonal planes estimate angles better than independent ones do."""
    random = np.random.default_rng(0).normal(size=(max(bits, dimensions), min(bits, dimensions)))
    planes = np.linalg.qr(random)[0].astype(np.float32)
    return planes.T if bits >= dimensions else planes


def pack_halves(arrays: dict[str, np.ndarray]) -> bytes:
    """Named arrays as an .npz file of float16."""
    buffer = io.BytesIO()
    np.savez(buffer, **{name: array.astype(np.float16) for name, array in arrays.items()})  # type: ignore[arg-type]
    return buffer.getvalue()


def unpack_halves(data: bytes) -> dict[str, np.ndarray]:
    """The arrays of `pack_halves`, as float32."""
    return {name: array.astype(np.float32) for name, array in np.load(io.BytesIO(data)).items()}


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
