"""Frames, the eight ways to lay one on another, and warps in edge-based coordinates."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np

Size = tuple[int, int]
"""Width and height."""
Box = tuple[int, int, int, int]
"""x, y, width and height."""


class Decoded(Protocol):
    """A picture: upright uint8 RGB, perhaps reduced, and the size of its original."""

    @property
    def pixels(self) -> np.ndarray: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...


class Turn(NamedTuple):
    """One of the eight quarter turns and mirrorings: a transposition, then flips."""

    transposed: bool
    flipped_x: bool
    flipped_y: bool

    @property
    def inverse(self) -> "Turn":
        return Turn(True, self.flipped_y, self.flipped_x) if self.transposed else self

    def of(self, pixels: np.ndarray) -> np.ndarray:
        if self.transposed:
            pixels = cv2.transpose(pixels)
        if self.flipped_x and self.flipped_y:
            return cv2.flip(pixels, -1)
        return cv2.flip(pixels, int(self.flipped_x)) if self.flipped_x or self.flipped_y else pixels

    def homography(self, source: Size, target: Size) -> np.ndarray:
        """The map that lays the whole source frame, turned, on the whole target frame."""
        unit = np.eye(3)[[1, 0, 2] if self.transposed else [0, 1, 2]]
        for axis, flipped in enumerate((self.flipped_x, self.flipped_y)):
            if flipped:
                unit[axis] = unit[2] - unit[axis]
        return scaling((1, 1), target) @ unit @ scaling(source, (1, 1))


TURNS = [Turn(t, x, y) for t in (False, True) for y in (False, True) for x in (False, True)]


def nearest_turn(homography: np.ndarray, source: Size, target: Size) -> tuple[Turn, float]:
    """The turn most like a homography, and how far their corners part, as a share of the frame."""
    unit = mapped(homography, corners(source)) / target
    right, down = unit[1] - unit[0], unit[3] - unit[0]
    transposed = bool(abs(right[1]) + abs(down[0]) > abs(right[0]) + abs(down[1]))
    turn = Turn(transposed, *(right + down < 0).tolist())
    exact = mapped(turn.homography((1, 1), (1, 1)), corners((1, 1)))
    return turn, float(np.abs(unit - exact).max())


def size_of(pixels: np.ndarray) -> Size:
    return pixels.shape[1], pixels.shape[0]


def to_original(picture: Decoded) -> np.ndarray:
    """The map from a picture's decoded pixels to its original's."""
    return scaling(size_of(picture.pixels), (picture.width, picture.height))


def scaling(source: Size, target: Size) -> np.ndarray:
    return np.diag([target[0] / source[0], target[1] / source[1], 1.0])


def shifting(x: float, y: float) -> np.ndarray:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def corners(size: tuple[float, float]) -> np.ndarray:
    """From top left, clockwise."""
    return np.array([[0.0, 0], [size[0], 0], size, [0, size[1]]])


def mapped(homography: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(np.asarray(places, float)[None], homography)[0]


def boxes_through(homography: np.ndarray, boxes: list[list[int]], size: Size) -> list[list[int]]:
    """The boxes round where some boxes land in a picture of that size."""
    outlines = (mapped(homography, corners((w, h)) + np.array([x, y])) for x, y, w, h in boxes)
    limit = np.array(size) - 1
    return [list(cv2.boundingRect(each.clip(0, limit).astype(np.int32))) for each in outlines]


def tangent(homography: np.ndarray, place: np.ndarray) -> np.ndarray:
    """The 2×2 derivative of a homography at a place."""
    u, v, w = homography[:, :2] @ place + homography[:, 2]
    return (homography[:2, :2] - np.outer([u / w, v / w], homography[2, :2])) / w


def warped(pixels: np.ndarray, from_grid: np.ndarray, grid: Size) -> np.ndarray:
    """A picture resampled on a grid, given the map from the grid to it, without aliasing."""
    steps = np.linalg.norm(tangent(from_grid, np.array(grid) / 2), axis=1)
    if steps.max() > 1.5:
        size = size_of(pixels)
        width, height = np.ceil(size / np.maximum(steps / 1.2, 1)).astype(int).tolist()
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        from_grid = scaling(size, (width, height)) @ from_grid
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(
        pixels, _centred(from_grid), grid, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )


def covered(size: Size, from_grid: np.ndarray, grid: Size) -> np.ndarray:
    """A uint8 mask, 1 where the grid falls within a picture of that size."""
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    whole = scaling(size, (1, 1)) @ from_grid
    return cv2.warpPerspective(np.ones((1, 1), np.uint8), _centred(whole), grid, flags=flags)


def _centred(homography: np.ndarray) -> np.ndarray:
    """OpenCV puts (0, 0) in the middle of the first pixel."""
    return shifting(-0.5, -0.5) @ homography @ shifting(0.5, 0.5)
