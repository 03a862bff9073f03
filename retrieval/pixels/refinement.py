"""Direct alignment of two grey pictures that nearly line up (Lucas and Kanade, coarse to fine)."""

import cv2
import numpy as np

from retrieval.compiled import kernel
from retrieval.pixels.geometry import corners, mapped, shifting, size_of

_COARSEST_AREA = 12_000
_SAMPLES = 1_200
_STEPS = 8
_SETTLED = 0.04
"""A step that moves no corner by this many pixels ends a level."""
_IN_PLACE = 0.1
_CLEAR_GAIN = 0.85
"""A correction must bring the misfit down to this share: noise and smooth skies suggest others."""
_UNKNOWNS = 10  # Eight of the homography, a gain and an offset.


def correction(
    fixed: np.ndarray, moving: np.ndarray, valid: np.ndarray | None, guess: np.ndarray
) -> np.ndarray | None:
    """The homography from `fixed` to `moving`, or None if they line up as well without one.

    Both are uint8 grey on one grid; `valid` marks where both have picture. The search starts from
    the better of `guess` and the identity. Brightness and contrast may differ, even in sign.
    """
    width, height = size_of(fixed)
    if min(width, height) < 8:
        return None
    mask = np.ones((1, 1), np.uint8) if valid is None else valid
    top = 0
    while fixed.size >> 2 * top > _COARSEST_AREA and min(width, height) >> top >= 24:
        top += 1
    levels: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def level(depth: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Both pictures, halved so many times, and the places to sample. Made on demand."""
        while len(levels) <= depth:
            if levels:
                first, second = (cv2.pyrDown(grey) for grey in levels[-1][:2])
            else:
                first, second = cv2.blur(fixed, (3, 3)), cv2.blur(moving, (3, 3))
            levels.append((first, second, _textured(first, second, mask)))
        return levels[depth]

    # The unknowns act on coordinates from -1 to 1, where they have like sizes.
    to_unit = np.diag([2 / width, 2 / height, 1]) @ shifting(-width / 2, -height / 2)
    from_unit = np.linalg.inv(to_unit)
    frame = corners((2, 2)) - 1

    def fit(depth: int, warp: np.ndarray) -> tuple[np.ndarray, float]:
        half = np.array([width, height]) / 2 ** (depth + 1)
        normal, misfit = _normal_equations(*level(depth), warp, half, 0.5 / 2**depth)
        damping = np.diag(np.diag(normal)[:-1] * 1e-4 + 1e-6)
        step = np.linalg.solve(normal[:-1, :-1] + damping, normal[:-1, -1])
        return np.append(step[:8], 0).reshape(3, 3), misfit

    def movement(depth: int, warp: np.ndarray, step: np.ndarray) -> float:
        moved = np.abs(mapped(warp + step, frame) - mapped(warp, frame))
        return float((moved * (width, height)).max()) / 2 ** (depth + 1)

    unmoved = np.eye(3)
    warp = to_unit @ guess @ from_unit
    warp /= warp[2, 2]
    step, unmoved_misfit = fit(0, unmoved)
    # The usual case, a copy of the whole frame, is settled by this one look.
    if movement(0, unmoved, step) < _IN_PLACE and unmoved_misfit <= fit(0, warp)[1]:
        return None
    if fit(top, unmoved)[1] <= fit(top, warp)[1]:
        warp = unmoved
    for depth in range(top, -1, -1):
        for _ in range(_STEPS):
            step, misfit = fit(depth, warp)
            moved, warp = movement(depth, warp, step), warp + step
            if moved < _SETTLED:
                break
    sane = np.abs(mapped(warp, frame) - frame).max() < 0.5
    if sane and misfit < _CLEAR_GAIN * unmoved_misfit - 0.02:
        return from_unit @ warp @ to_unit
    return None


@kernel
def _textured(fixed: np.ndarray, moving: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Rows and columns: in each run of pixels, the one where both pictures are steepest.

    Even samples of a scan would be nearly all blank paper.
    """
    rows, columns = fixed.shape
    run = max(1, rows * columns // (2 * _SAMPLES))
    step = 1 + min(run // 20, 2)
    places = np.empty((rows * columns // (run // step * step) + 1, 2), np.int64)
    count, seen, steepest = 0, 0, -1
    for row in range(2, rows - 2, 2):
        mask = valid[row * valid.shape[0] // rows]
        for column in range(2, columns - 2, step):
            slope = min(_slope(fixed, row, column), _slope(moving, row, column))
            if slope > steepest and mask[column * len(mask) // columns]:
                steepest, places[count, 0], places[count, 1] = slope, row, column
            seen += 1
            if seen == run // step:
                count += steepest >= 0
                seen, steepest = 0, -1
    return places[:count]


@kernel
def _slope(grey: np.ndarray, row: int, column: int) -> int:
    across = np.int64(grey[row, column + 1]) - np.int64(grey[row, column - 1])
    down = np.int64(grey[row + 1, column]) - np.int64(grey[row - 1, column])
    return int(abs(across) + abs(down))


@kernel
def _normal_equations(
    fixed: np.ndarray,
    moving: np.ndarray,
    places: np.ndarray,
    warp: np.ndarray,
    half: np.ndarray,
    origin: float,
) -> tuple[np.ndarray, float]:
    """The Gauss-Newton system with its right side as the last column, and the mean misfit.

    `half` is half the frame and `origin` the middle of the first pixel, both in pixels.
    """
    rows, columns = fixed.shape
    samples = np.empty((len(places), _UNKNOWNS + 1))
    count = 0
    for row, column in places:
        x, y = (column + origin) / half[0] - 1, (row + origin) / half[1] - 1
        w = warp[2, 0] * x + warp[2, 1] * y + 1
        u = (warp[0, 0] * x + warp[0, 1] * y + warp[0, 2]) / w
        v = (warp[1, 0] * x + warp[1, 1] * y + warp[1, 2]) / w
        across, down = (u + 1) * half[0] - origin, (v + 1) * half[1] - origin
        if not (1.5 <= across < columns - 2.5 and 1.5 <= down < rows - 2.5):
            continue
        du = (_at(moving, across + 0.5, down) - _at(moving, across - 0.5, down)) * half[0] / w
        dv = (_at(moving, across, down + 0.5) - _at(moving, across, down - 0.5)) * half[1] / w
        dw = -(du * u + dv * v)
        sample = samples[count]
        sample[0], sample[1], sample[2] = du * x, du * y, du
        sample[3], sample[4], sample[5] = dv * x, dv * y, dv
        sample[6], sample[7] = dw * x, dw * y
        sample[8], sample[9], sample[10] = fixed[row, column], 1.0, _at(moving, across, down)
        count += 1

    normal = np.zeros((_UNKNOWNS + 1, _UNKNOWNS + 1))
    if count < 2 * _UNKNOWNS:
        return normal, np.inf
    ours, theirs = samples[:count, 8], samples[:count, 10]
    ours -= ours.mean()
    theirs -= theirs.mean()
    gain = (ours * theirs).sum() / ((ours * ours).sum() + 1e-6)
    theirs[:] = gain * ours - theirs
    misfit = np.abs(theirs).mean()
    for sample in samples[:count]:
        # Cauchy's weights: a changed subject must not pull the rest out of line.
        weight = 1 / (1 + (sample[10] / (3 * misfit + 1)) ** 2)
        for i in range(_UNKNOWNS):
            weighted = weight * sample[i]
            for j in range(_UNKNOWNS + 1):
                normal[i, j] += weighted * sample[j]
    return normal, misfit


@kernel
def _at(grey: np.ndarray, x: float, y: float) -> float:
    column, row = int(x), int(y)
    right, down = x - column, y - row
    upper = grey[row, column] * (1 - right) + grey[row, column + 1] * right
    lower = grey[row + 1, column] * (1 - right) + grey[row + 1, column + 1] * right
    return upper * (1 - down) + lower * down
