"""Compact descriptors: gradient histograms projected to 32 signed bytes.

The first half of a descriptor is unchanged when its patch is mirrored and the second half changes
sign, so one description serves both a picture and its mirror image.
"""

import numpy as np

from retrieval.compiled import kernel

DIMENSIONS = 32
EVEN = DIMENSIONS // 2
LENGTH = 200  # a descriptor's norm, before the rare value past a signed byte is clipped
LOOK_ALIKE = 0.85  # the cosine above which two points of one picture repeat each other

MIRROR_SIGNS = np.array([1] * EVEN + [-1] * (DIMENSIONS - EVEN), np.int8)


def project(histograms: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """int8 descriptors (n, DIMENSIONS), from histograms and an affine map with its offset last."""
    descriptors = np.empty((len(histograms), DIMENSIONS), np.int8)
    _project(histograms, np.ascontiguousarray(projection[:-1].T), projection[-1], descriptors)
    return descriptors


@kernel
def _project(
    histograms: np.ndarray, axes: np.ndarray, offset: np.ndarray, descriptors: np.ndarray
) -> None:
    # A loop and not BLAS, whose own threads would fight the workers for the cores.
    values = np.empty(DIMENSIONS, np.float32)
    for n in range(len(histograms)):
        squares = np.float32(1e-12)
        for axis in range(DIMENSIONS):
            value = offset[axis]
            for cell in range(axes.shape[1]):
                value += axes[axis, cell] * histograms[n, cell]
            values[axis] = value
            squares += value * value
        gain = np.float32(LENGTH) / np.sqrt(squares)
        for axis in range(DIMENSIONS):
            descriptors[n, axis] = min(max(np.rint(values[axis] * gain), -127), 127)


def burstiness(descriptors: np.ndarray) -> np.ndarray:
    """For each point, how many points of its own picture look like it, itself included.

    Grids, text and stripes repeat themselves, so their agreement with another picture says little.
    Jégou, Douze and Schmid, "On the burstiness of visual elements".
    """
    count = len(descriptors)
    return look_alikes(descriptors, np.arange(count), np.full(count, LOOK_ALIKE))


def look_alikes(descriptors: np.ndarray, rows: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """For each of `rows`, how many descriptors are above its cosine with it."""
    bars = (cosines * LENGTH**2).astype(np.float32)
    return _count_above(as_columns(descriptors), rows.astype(np.intp), bars)


def as_columns(vectors: np.ndarray) -> np.ndarray:
    """The transpose as float32, padded with zeros to an odd number of cache lines.

    Rows a power of two apart would evict each other from the cache, which triples the time.
    """
    columns = np.zeros((vectors.shape[1], (-(-len(vectors) // 16) | 1) * 16), np.float32)
    columns[:, : len(vectors)] = vectors.T
    return columns


@kernel
def _count_above(columns: np.ndarray, rows: np.ndarray, bars: np.ndarray) -> np.ndarray:
    counts = np.empty(len(rows), np.int32)
    own = np.empty(DIMENSIONS, np.float32)
    for n in range(len(rows)):
        for axis in range(DIMENSIONS):
            own[axis] = columns[axis, rows[n]]
        found = 0
        for other in range(columns.shape[1]):
            product = np.float32(0)
            for axis in range(DIMENSIONS):
                product += own[axis] * columns[axis, other]
            found += product > bars[n]
        counts[n] = max(found, 1)
    return counts
