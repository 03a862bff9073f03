"""Two pictures on one grid: that of the coarser, which is left as it is."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL import Image

from retrieval.pixels import geometry
from retrieval.pixels.geometry import Decoded, Size, Turn, corners, mapped, size_of
from retrieval.pixels.refinement import correction

_NEARLY_WHOLE = 0.1
"""Within this share of the frame, a rough alignment may be one of whole frames."""
_WHOLE = 0.8
"""Pixels by which resizers, and decoding at a reduced size, may move a frame's corner."""
_LONGEST_SIDE = 32_000  # OpenCV warps nothing longer.


@dataclass(frozen=True, eq=False)
class Overlay:
    coarse: np.ndarray
    """uint8 RGB."""
    fine: np.ndarray
    """The other picture, resampled on the grid of `coarse`."""
    valid: np.ndarray | None
    """A uint8 mask of the overlap, or None if each frame fills the other."""
    first_is_coarse: bool
    to_first: np.ndarray
    """From the grid to the first picture's original pixels."""
    to_second: np.ndarray
    source: np.ndarray
    """The finer picture before resampling."""
    turn: Turn | None
    """How `source` lies on the grid, if each frame fills the other."""
    sizes: tuple[Size, Size]
    """Of the first and the second original."""

    @property
    def gap(self) -> float:
        """How far the two frames' corners are apart, as a share of the frame."""
        return geometry.nearest_turn(self.homography, *self.sizes)[1]

    @property
    def homography(self) -> np.ndarray:
        homography = self.to_second @ np.linalg.inv(self.to_first)
        return homography / homography[2, 2]

    @property
    def pair(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and the second picture on the grid."""
        return (self.coarse, self.fine) if self.first_is_coarse else (self.fine, self.coarse)


def overlay(first: Decoded, second: Decoded, homography: np.ndarray) -> Overlay:
    """Refine a rough homography and resample the finer picture on the coarser."""
    if not np.isfinite(homography).all() or np.linalg.matrix_rank(homography) < 3:
        raise ValueError("the homography must be finite and invertible")
    a, b = _within_reach(first.pixels), _within_reach(second.pixels)
    sizes = (first.width, first.height), (second.width, second.height)
    from_a, from_b = geometry.scaling(size_of(a), sizes[0]), geometry.scaling(size_of(b), sizes[1])
    forward = np.linalg.inv(from_b) @ homography @ from_a
    middle = np.array(size_of(a)) / 2
    first_is_coarse = bool(abs(np.linalg.det(geometry.tangent(forward, middle))) >= 1)
    if geometry.nearest_turn(forward, size_of(a), size_of(b))[1] < _NEARLY_WHOLE:
        first_is_coarse = a.size <= b.size
    if first_is_coarse:
        fine, valid, turn, to_source = _aligned(a, b, forward)
        return Overlay(a, fine, valid, True, from_a, from_b @ to_source, b, turn, sizes)
    fine, valid, turn, to_source = _aligned(b, a, np.linalg.inv(forward))
    return Overlay(b, fine, valid, False, from_a @ to_source, from_b, a, turn, sizes)


def with_aliasing(laid: Overlay) -> Overlay | None:
    """The overlay remade by a resizer that skips pixels, if that is how the copy was made."""
    grid = size_of(laid.coarse)
    if laid.gap * min(grid) > 2 or laid.source.size == laid.coarse.size:
        return None
    first_turn = geometry.nearest_turn(laid.homography, *laid.sizes)[0]
    turn = first_turn.inverse if laid.first_is_coarse else first_turn
    unturned = grid[::-1] if turn.transposed else grid
    target, source = grey(laid.coarse), grey(laid.source)

    def remade(pixels: np.ndarray, resizer: int, turn_first: bool) -> np.ndarray:
        if turn_first:
            return _resized(turn.of(pixels), grid, resizer)
        return turn.of(_resized(pixels, unturned, resizer))

    # Which of two equally near pixels is taken depends on whether the turn came first.
    ways = [(r, order) for r in range(len(_RESIZERS)) for order in {False, any(turn)}]
    misfits = [cv2.norm(remade(source, *way), target, cv2.NORM_L2) for way in ways]
    if min(misfits) >= cv2.norm(grey(laid.fine), target, cv2.NORM_L2):
        return None
    fine, exact = (
        remade(laid.source, *ways[int(np.argmin(misfits))]),
        first_turn.homography(*laid.sizes),
    )
    laid = replace(laid, fine=fine, valid=None, turn=turn)
    if laid.first_is_coarse:
        return replace(laid, to_second=exact @ laid.to_first)
    return replace(laid, to_first=np.linalg.inv(exact) @ laid.to_second)


def grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


_RESIZERS = (
    cv2.INTER_NEAREST,
    cv2.INTER_LINEAR,
    cv2.INTER_CUBIC,
    Image.Resampling.NEAREST,
    Image.Resampling.BOX,
    Image.Resampling.LANCZOS,
)


def _resized(pixels: np.ndarray, size: Size, resizer: int) -> np.ndarray:
    method = _RESIZERS[resizer]
    if isinstance(method, Image.Resampling):
        return np.asarray(Image.fromarray(pixels).resize(size, method))
    return cv2.resize(pixels, size, interpolation=method)


def _aligned(
    coarse: np.ndarray, source: np.ndarray, rough: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, Turn | None, np.ndarray]:
    """`source` on the grid of `coarse`, the overlap, the turn, and the refined map to `source`."""
    grid, size = size_of(coarse), size_of(source)
    turn, gap = geometry.nearest_turn(np.linalg.inv(rough), size, grid)
    whole = np.linalg.inv(turn.homography(size, grid))
    if gap < _NEARLY_WHOLE:
        start, valid = whole, None
        unturned = grid[::-1] if turn.transposed else grid
        fine = turn.of(cv2.resize(source, unturned, interpolation=cv2.INTER_AREA))
    else:
        start, valid = rough, geometry.covered(size, rough, grid)
        fine = geometry.warped(source, rough, grid)
    found = correction(grey(coarse), grey(fine), valid, np.linalg.inv(start) @ rough)
    if found is None:
        return fine, valid, turn if valid is None else None, start

    refined = start @ found
    fine = geometry.warped(source, refined, grid)
    if np.abs(mapped(np.linalg.inv(whole) @ refined, corners(grid)) - corners(grid)).max() < _WHOLE:
        return fine, None, turn, refined
    return fine, geometry.covered(size, refined, grid), None, refined


def _within_reach(pixels: np.ndarray) -> np.ndarray:
    if max(pixels.shape) <= _LONGEST_SIDE:
        return pixels
    width, height = (min(side, _LONGEST_SIDE) for side in size_of(pixels))
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
