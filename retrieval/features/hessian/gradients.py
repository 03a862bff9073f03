"""Orientations and gradient histograms of keypoints.

Lowe, "Distinctive image features from scale-invariant keypoints", with the square root of
Arandjelović and Zisserman, "Three things everyone should know to improve object retrieval". Each
patch is resampled to a fixed grid, so a point costs the same at any scale and the loops vectorise.

Angles are radians, clockwise on the screen from the x axis.
"""

import numpy as np

from retrieval.compiled import kernel
from retrieval.features.hessian.detection import FIRST_SIGMA, LEVELS, STEPS

CELLS = 4
DIRECTIONS = 8
HISTOGRAM = CELLS * CELLS * DIRECTIONS
SPACING = 0.7  # sigmas between the samples of a histogram
ORIENTATION_SPACING = 0.9
SECOND_PEAK = 0.8  # a direction this close to the strongest gets a keypoint of its own

_GRID = 16
_ORIENTATION_GRID = 12
_BINS = 32

# Mirroring a patch about its orientation reverses the rows of cells and negates the directions.
MIRROR = np.roll(np.arange(HISTOGRAM).reshape(CELLS, DIRECTIONS, CELLS)[::-1, ::-1], 1, 1).ravel()

# In a negative, a point faces the other way, which reverses its rows and its columns of cells.
INVERT = np.arange(HISTOGRAM).reshape(CELLS, DIRECTIONS, CELLS)[::-1, :, ::-1].ravel()


def _bell(count: int, sigma: float) -> np.ndarray:
    return np.exp(-0.5 * ((np.arange(count) - (count - 1) / 2) / sigma) ** 2)


_cell_offsets = (np.arange(_GRID) + 0.5) * CELLS / _GRID - 0.5 - np.arange(CELLS)[:, None]
_POOLING = (np.maximum(0, 1 - abs(_cell_offsets)) * _bell(_GRID, _GRID / 2)).astype(np.float32)
_WINDOW = np.outer(_bell(_ORIENTATION_GRID, 2.4), _bell(_ORIENTATION_GRID, 2.4)).astype(np.float32)
_COS = np.cos(np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS).astype(np.float32)
_SIN = np.sin(np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS).astype(np.float32)
_REACH = np.float32(np.cos(np.radians(55)))  # a gradient counts for directions this near to it


def describe(octave: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Describe rows of x, y and sigma, once for each of up to two orientations.

    Returns the row that each description belongs to, its angle, and its unit-length histogram.
    """
    angles = np.full((len(points), 2), np.nan, np.float32)
    histograms = np.empty((2 * len(points), HISTOGRAM), np.float32)
    _describe(octave, points, angles, histograms)
    source, choice = np.nonzero(~np.isnan(angles))
    return source, angles[source, choice], histograms[: len(source)]


@kernel
def _describe(
    octave: np.ndarray,
    points: np.ndarray,
    angles: np.ndarray,
    histograms: np.ndarray,
) -> None:
    upright = np.empty((_ORIENTATION_GRID + 2, _ORIENTATION_GRID + 2), np.float32)
    turned = np.empty((_GRID + 2, _GRID + 2), np.float32)
    upright_lattice, turned_lattice = _lattice(len(upright)), _lattice(len(turned))
    scratch = np.empty((8, _GRID * _GRID), np.float32)
    count = 0
    for n in range(len(points)):
        x, y, sigma = points[n, 0], points[n, 1], points[n, 2]
        level = round(STEPS * np.log2(sigma / FIRST_SIGMA)) - 1
        plane = octave[min(max(level, 0), LEVELS - 1)]
        _sample(plane, (x, y, sigma * ORIENTATION_SPACING, np.float32(0)), upright_lattice, upright)
        for choice in range(_orient(upright, scratch, angles[n])):
            _sample(plane, (x, y, sigma * SPACING, angles[n, choice]), turned_lattice, turned)
            _pool(turned, scratch, histograms[count])
            count += 1


@kernel
def _sample(plane: np.ndarray, frame: tuple, lattice: np.ndarray, patch: np.ndarray) -> None:
    """Fill `patch` bilinearly at x, y, step and angle; the plane's border repeats outwards."""
    x, y, step, angle = frame
    height, width = plane.shape
    pixels, samples = plane.reshape(-1), patch.reshape(-1)
    along, down, right_shares, lower_shares = lattice[0], lattice[1], lattice[2], lattice[3]
    starts = lattice[4].view(np.uint32)  # unsigned indices spare numba's check for negative ones
    cos, sin = np.float32(step * np.cos(angle)), np.float32(step * np.sin(angle))
    zero, last_x, last_y = np.float32(0), np.float32(width - 1.01), np.float32(height - 1.01)
    for n in range(len(samples)):  # apart from the reading, so that it vectorises
        at_x = min(max(x + along[n] * cos - down[n] * sin, zero), last_x)
        at_y = min(max(y + along[n] * sin + down[n] * cos, zero), last_y)
        left, top = np.int32(at_x), np.int32(at_y)
        right_shares[n], lower_shares[n] = at_x - np.float32(left), at_y - np.float32(top)
        starts[n] = top * np.int32(width) + left
    across, below = np.uint32(1), np.uint32(width)
    for n in range(len(samples)):
        upper, lower = pixels[starts[n]], pixels[starts[n] + below]
        upper += right_shares[n] * (pixels[starts[n] + across] - upper)
        lower += right_shares[n] * (pixels[starts[n] + below + across] - lower)
        samples[n] = upper + lower_shares[n] * (lower - upper)


@kernel
def _lattice(side: int) -> np.ndarray:
    """A patch's offsets from its middle, across and down, then three rows of working space."""
    lattice = np.empty((5, side * side), np.float32)
    for n in range(side * side):
        lattice[0, n], lattice[1, n] = n % side - (side - 1) / 2, n // side - (side - 1) / 2
    return lattice


@kernel
def _orient(patch: np.ndarray, scratch: np.ndarray, angles: np.ndarray) -> int:
    """Write the one or two dominant gradient directions to `angles`, and count them."""
    dx, dy, weight, position, votes, smooth = (
        scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5]
    )  # fmt: skip
    size = _ORIENTATION_GRID
    for row in range(size):
        for column in range(size):
            n, window = row * size + column, _WINDOW[row, column]
            dx[n] = window * (patch[row + 1, column + 2] - patch[row + 1, column])
            dy[n] = window * (patch[row + 2, column + 1] - patch[row, column + 1])
    for n in range(size * size):
        weight[n] = np.sqrt(dx[n] * dx[n] + dy[n] * dy[n])
        position[n] = _turns(dy[n], dx[n]) * np.float32(_BINS)
    for n in range(_BINS):
        votes[n] = 0
    for n in range(size * size):
        low = np.uint32(position[n])
        share = (position[n] - np.float32(low)) * weight[n]
        votes[low % _BINS] += weight[n] - share
        votes[(low + 1) % _BINS] += share
    for n in range(_BINS):
        near = votes[(n - 1) % _BINS] + votes[(n + 1) % _BINS]
        far = votes[(n - 2) % _BINS] + votes[(n + 2) % _BINS]
        smooth[n] = 3 * votes[n] + 2 * near + far
    best = second = 0.0
    best_angle = second_angle = 0.0
    for n in range(_BINS):
        before, peak, after = smooth[(n - 1) % _BINS], smooth[n], smooth[(n + 1) % _BINS]
        if peak > before and peak >= after and peak > second:
            second = peak
            offset = 0.5 * (after - before) / ((peak - before) + (peak - after))
            second_angle = (n + offset) * 2 * np.pi / _BINS
            if second > best:
                best, second, best_angle, second_angle = second, best, second_angle, best_angle
    angles[0] = best_angle
    if second <= SECOND_PEAK * best:
        return 1
    angles[1] = second_angle
    return 2


@kernel
def _turns(y: np.float32, x: np.float32) -> np.float32:
    """atan2 as a share of a full turn, within 0.3°. Unlike the library's, this vectorises."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + np.float32(1e-12))
    turns = ratio * (np.float32(0.1685) - np.float32(0.0435) * ratio)
    turns = np.float32(0.25) - turns if abs(y) > abs(x) else turns
    turns = np.float32(0.5) - turns if x < 0 else turns
    return np.float32(1) - turns if y < 0 else turns


@kernel
def _pool(patch: np.ndarray, scratch: np.ndarray, histogram: np.ndarray) -> None:
    """Sum the gradients by cell row, direction and cell column."""
    dx, dy, cutoff, energy, bands = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for row in range(_GRID):
        for column in range(_GRID):
            dx[row * _GRID + column] = patch[row + 1, column + 2] - patch[row + 1, column]
            dy[row * _GRID + column] = patch[row + 2, column + 1] - patch[row, column + 1]
    for n in range(_GRID * _GRID):
        cutoff[n] = _REACH * np.sqrt(dx[n] * dx[n] + dy[n] * dy[n])
    total = np.float32(1e-12)
    for direction in range(DIRECTIONS):
        cos, sin = _COS[direction], _SIN[direction]
        for n in range(_GRID * _GRID):
            energy[n] = max(dx[n] * cos + dy[n] * sin - cutoff[n], np.float32(0))
        for cell_row in range(CELLS):
            for column in range(_GRID):
                band = np.float32(0)
                for row in range(_GRID):
                    band += _POOLING[cell_row, row] * energy[row * _GRID + column]
                bands[column] = band
            for cell_column in range(CELLS):
                cell = np.float32(0)
                for column in range(_GRID):
                    cell += _POOLING[cell_column, column] * bands[column]
                histogram[(cell_row * DIRECTIONS + direction) * CELLS + cell_column] = cell
                total += cell
    for n in range(HISTOGRAM):
        histogram[n] = np.sqrt(histogram[n] / total)
