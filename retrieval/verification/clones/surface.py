"""A picture laid on itself by a similarity: where the two agree, and the similarity that fits best.

A clone agrees in its fine detail, in every direction. Two windows of one house agree only in their
outlines, and a straight edge agrees with itself anywhere, so neither is worth much. Print is a
clone by nature, and is left out.
"""

from typing import NamedTuple

import cv2
import numpy as np


class SurfaceOptions(NamedTuple):
    """What agreement is. Lengths are in pixels, and energies in squared grey levels."""

    window: int = 9
    """The side of the squares in which the two places are compared."""
    noise: float = 0.006
    """The energy of detail that rounding leaves, which is no evidence."""
    max_residual: float = 0.2
    """A square agrees if the energy of the difference is below this share of the detail's."""
    max_shade: float = 14.0
    """Its mean colour may differ by this many levels."""
    gain: float = 12.0
    """It is worth something once its weakest gradients' energy, times this, is the residual's."""
    steps: int = 5
    """The most Gauss-Newton steps that refine a similarity."""
    print_range: int = 70
    """Print differs from its paper by at least this many levels, mostly within three pixels."""
    print_paper: float = 0.4
    """At least this share of what lies around it is flat."""


SURFACE = SurfaceOptions()


class Surface:
    """An RGB picture, in the forms in which its parts are compared.

    A box is an array of left, top, right and bottom. A similarity is 3×3, from a box elsewhere.
    """

    def __init__(self, pixels: np.ndarray) -> None:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        levels = grey.astype(np.float32)
        self.detail = cv2.GaussianBlur(levels, (0, 0), 0.8) - cv2.GaussianBlur(levels, (0, 0), 2.5)
        self.shade, self.is_print = _mean(pixels), _print_mask(grey)

    def box(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The part of the picture between two corners."""
        size = np.array(self.detail.shape[::-1])
        return np.append(low.clip(0, size - 1), high.clip(1, size)).astype(int)

    def agreement(self, similarity: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel of a box: 1 if its square agrees, and its share of that square's bits."""
        ours, theirs = _both(self.detail, similarity, box)
        residual = _mean((ours - theirs) ** 2) + SURFACE.noise
        agrees = residual < SURFACE.max_residual * _mean(ours * ours + theirs * theirs)
        shade = cv2.absdiff(*_both(self.shade, similarity, box))
        agrees &= cv2.inRange(shade, (0, 0, 0), (SURFACE.max_shade,) * 3) > 0
        agrees &= np.minimum(*_both(self.is_print, similarity, box)) == 0
        dx, dy = _gradients((ours + theirs) / 2)
        xx, xy, yy = _mean(dx * dx), _mean(dx * dy), _mean(dy * dy)
        weakest = (xx + yy) / 2 - np.sqrt(((xx - yy) / 2) ** 2 + xy * xy)
        bits = np.log2(np.maximum(SURFACE.gain * weakest / residual, 1))
        return agrees.view(np.uint8), bits / SURFACE.window**2

    def refined(self, similarity: np.ndarray, box: np.ndarray) -> np.ndarray:
        """The nearby similarity under which a box agrees best. What cannot agree has little say."""
        middle = (box[:2] + box[2:]) / 2
        step = max(1, round(((box[2:] - box[:2]).prod() / 3000) ** 0.5))
        y, x = np.mgrid[box[1] : box[3] : step, box[0] : box[2] : step] + 0.5
        x, y, some = x - middle[0], y - middle[1], np.s_[::step, ::step]
        for _ in range(SURFACE.steps):
            ours, theirs = _both(self.detail, similarity, box)
            error, mean = ours - theirs, (ours + theirs) / 2
            residual = _mean(error * error)[some] + SURFACE.noise
            share = residual / (_mean(mean * mean)[some] + SURFACE.noise)
            dx, dy = (gradient[some] for gradient in _gradients(mean))
            slopes = np.array([dx * x + dy * y, dy * x - dx * y, dx, dy]).reshape(4, -1)
            weighted = slopes / (residual * (1 + 4 * share**2)).ravel()
            normal = weighted @ slopes.T + 1e-3 * np.eye(4)
            a, b, u, v = np.linalg.solve(normal, weighted @ error[some].ravel())
            change = np.array([[1 + a, -b, u], [b, 1 + a, v], [0, 0, 1]])
            change[:2, 2] += middle - change[:2, :2] @ middle
            similarity = similarity @ change
            if max(abs(u), abs(v), np.hypot(a, b) * x.max()) < 0.05:
                break
        return similarity


def _both(
    plane: np.ndarray, similarity: np.ndarray, box: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A box of a plane, and what the similarity lays on it."""
    left, top, right, bottom = box.tolist()
    warp = similarity[:2].copy()
    warp[:, 2] += warp[:, :2] @ (left + 0.5, top + 0.5) - 0.5
    sampling = cv2.INTER_NEAREST if plane.dtype == np.uint8 else cv2.INTER_CUBIC
    size, flags = (right - left, bottom - top), cv2.WARP_INVERSE_MAP | sampling
    return plane[top:bottom, left:right], cv2.warpAffine(plane, warp, size, flags=flags)


def _mean(plane: np.ndarray) -> np.ndarray:
    return cv2.blur(plane, (SURFACE.window, SURFACE.window))


def _gradients(plane: np.ndarray) -> list[np.ndarray]:
    return [cv2.Sobel(plane, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]


def _print_mask(grey: np.ndarray) -> np.ndarray:
    """1 around sharp marks on a flat ground."""
    wide, narrow = np.ones((13, 13), np.uint8), np.ones((3, 3), np.uint8)
    spread, steps = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, each) for each in (wide, narrow))
    is_sharp = (spread >= SURFACE.print_range) & (cv2.dilate(steps, wide) > 0.7 * spread)
    # A step of a few levels is flat beside print, which rings when it is compressed.
    is_flat = steps <= np.maximum(cv2.dilate(spread, wide) // 16, 2)
    on_paper = cv2.blur(is_flat.astype(np.float32), (31, 31)) > SURFACE.print_paper
    return cv2.dilate((is_sharp & on_paper).view(np.uint8), narrow)
