"""Extrema of the Hessian's determinant in a Gaussian scale space: spots and saddles.

Lindeberg, "Feature detection with automatic scale selection". Unlike a difference of Gaussians,
the determinant ignores plain edges, and it needs three blurs an octave instead of five.

Within an octave, coordinates are array indices: the centre of the first pixel is (0, 0).
"""

import cv2
import numpy as np

from retrieval.compiled import kernel

STEPS = 3  # levels from one octave to the next
LEVELS = STEPS + 2  # an extremum needs a level on either side
FIRST_SIGMA = 1.2
MIN_CONTRAST = 0.5  # grey levels; weaker extrema are mostly compression noise

_SIGMAS = FIRST_SIGMA * 2 ** (np.arange(LEVELS) / STEPS)
_MARGIN = 3
_SMALLEST_OCTAVE = 12


def scale_space(grey: np.ndarray, blur: float) -> list[np.ndarray]:
    """Octaves of shape (LEVELS, height, width), each half the size of the one before.

    `grey` is float32, and `blur` is the sigma that it already has.
    """
    octave = np.empty((LEVELS, *grey.shape), np.float32)
    _blur(grey, blur, FIRST_SIGMA, octave[0])
    octaves, ready = [], 1
    while min(octave.shape[1:]) >= _SMALLEST_OCTAVE:
        for level in range(ready, LEVELS):
            _blur(octave[level - 1], _SIGMAS[level - 1], _SIGMAS[level], octave[level])
        octaves.append(octave)
        halved = octave[STEPS:, ::2, ::2]
        octave, ready = np.empty((LEVELS, *halved.shape[1:]), np.float32), len(halved)
        octave[:ready] = halved
    return octaves


def _blur(source: np.ndarray, has: float, wanted: float, target: np.ndarray) -> None:
    sigma = max(wanted**2 - has**2, 0.1) ** 0.5
    taps = cv2.getGaussianKernel(2 * round(3 * sigma) + 1, sigma, cv2.CV_32F)
    cv2.sepFilter2D(source, -1, taps, taps, target, borderType=cv2.BORDER_REPLICATE)


def extrema(octave: np.ndarray) -> np.ndarray:
    """Rows of x, y, sigma and contrast, refined between pixels and levels."""
    found = np.empty((octave[0].size // 16, 4), np.float32)
    rows = np.zeros((3, LEVELS, octave.shape[2]), np.float32)
    peaks = np.zeros(octave.shape[2], np.bool_)
    gains = (_SIGMAS**4).astype(np.float32)
    return found[: _scan(octave, gains, MIN_CONTRAST**2, rows, peaks, found)]


@kernel
def _scan(
    octave: np.ndarray,
    gains: np.ndarray,
    floor: float,
    rows: np.ndarray,
    peaks: np.ndarray,
    found: np.ndarray,
) -> int:
    """Responses live in `rows` for three lines only, so that they never leave the cache."""
    _, height, width = octave.shape
    count = 0
    for y in range(_MARGIN - 2, height - _MARGIN):
        above, here, below = rows[(y - 1) % 3], rows[y % 3], rows[(y + 1) % 3]
        for level in range(LEVELS):
            _respond(octave[level], y + 1, gains[level], below[level])
        if y < _MARGIN:
            continue
        for level in range(1, LEVELS - 1):
            _mark_peaks(above[level], here[level], below[level], np.float32(floor), peaks)
            for x in range(_MARGIN, width - _MARGIN):
                if peaks[x] and count < len(found) and _refine(rows, level, y, x, found[count]):
                    count += 1
    return count


@kernel
def _respond(plane: np.ndarray, y: int, gain: float, response: np.ndarray) -> None:
    above, here, below = plane[y - 1], plane[y], plane[y + 1]
    for x in range(len(here) - 2):
        twice = here[x + 1] + here[x + 1]
        dxx = here[x] + here[x + 2] - twice
        dyy = above[x + 1] + below[x + 1] - twice
        dxy = (above[x] + below[x + 2] - above[x + 2] - below[x]) * np.float32(0.25)
        response[x + 1] = abs(dxx * dyy - dxy * dxy) * gain


@kernel
def _mark_peaks(
    above: np.ndarray, here: np.ndarray, below: np.ndarray, floor: np.float32, peaks: np.ndarray
) -> None:
    for x in range(len(here) - 2):
        centre = here[x + 1]
        peaks[x + 1] = (
            ((centre > above[x]) & (centre > above[x + 1]) & (centre > above[x + 2]))
            & ((centre > here[x]) & (centre > floor) & (centre >= here[x + 2]))
            & ((centre >= below[x]) & (centre >= below[x + 1]) & (centre >= below[x + 2]))
        )


@kernel
def _refine(rows: np.ndarray, level: int, y: int, x: int, point: np.ndarray) -> bool:
    """Fill `point` if the peak also tops the levels on either side."""
    centre = rows[y % 3, level, x]
    finer = coarser = np.float32(0)
    for line in range(3):
        for column in range(x - 1, x + 2):
            finer = max(finer, rows[line, level - 1, column])
            coarser = max(coarser, rows[line, level + 1, column])
    if finer >= centre or coarser > centre:
        return False
    point[0] = x + _vertex(rows[y % 3, level, x - 1], centre, rows[y % 3, level, x + 1])
    point[1] = y + _vertex(rows[(y - 1) % 3, level, x], centre, rows[(y + 1) % 3, level, x])
    point[2] = FIRST_SIGMA * 2 ** ((level + _vertex(finer, centre, coarser)) / STEPS)
    point[3] = np.sqrt(centre)
    return True


@kernel
def _vertex(before: np.float32, peak: np.float32, after: np.float32) -> np.floating:
    """Where a parabola through three samples tops out, in [-0.5, 0.5]."""
    return 0.5 * (after - before) / ((peak - before) + (peak - after) + 1e-12)
