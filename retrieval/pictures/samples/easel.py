"""Flat shapes with smooth edges, and the chance that varies them."""

import random
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw

WIDTH, HEIGHT = 1200, 800

Colour = tuple[int, ...]

_FINER = 2  # Pillow does not smooth edges, so shapes are drawn larger and then reduced.


def colours(text: str) -> list[Colour]:
    return [ImageColor.getrgb(f"#{code}") for code in text.split()]


def mix(first: Colour, second: Colour, share: float) -> Colour:
    return tuple(round(a + (b - a) * share) for a, b in zip(first, second, strict=True))


def shade(colour: Colour, amount: float) -> Colour:
    """Towards warm white if `amount` is positive, and towards cool black if not."""
    return mix(colour, (255, 250, 238) if amount > 0 else (20, 18, 48), abs(amount))


class Easel:
    def __init__(self, seed: str) -> None:
        self.chance = random.Random(seed)
        self.between = self.chance.uniform
        self._noise = np.random.default_rng(self.chance.getrandbits(32))
        self._image = Image.new("RGB", (WIDTH * _FINER, HEIGHT * _FINER))
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def polygon(self, corners: ArrayLike, colour: Colour) -> None:
        self._draw.polygon(_fine(corners), colour)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        self._draw.rectangle(_fine([x, y, x + width, y + height]), colour)

    def oval(self, x: float, y: float, across: float, down: float, colour: Colour) -> None:
        self._draw.ellipse(_fine([x - across, y - down, x + across, y + down]), colour)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        self.oval(x, y, radius, radius, colour)

    def line(self, points: ArrayLike, colour: Colour, width: float = 1) -> None:
        self._draw.line(_fine(points), colour, round(width * _FINER), "curve")

    def gradient(self, top: int, bottom: int, first: Colour, last: Colour) -> None:
        for y in range(top, bottom):
            self.box(0, y, WIDTH, 1, mix(first, last, (y - top) / (bottom - top)))

    def reflect(self, shore: int) -> None:
        """Mirror what is above the shore into rippled water."""
        above = np.asarray(self._image)[shore * _FINER :: -1][: (HEIGHT - shore) * _FINER]
        ripples = self.wander(len(above), 160, 1) * np.linspace(2, 30, len(above))
        rows = [np.roll(row, round(by), axis=0) for row, by in zip(above, ripples, strict=True)]
        self._image.paste(Image.fromarray(np.stack(rows)), (0, shore * _FINER))

    def wander(self, length: int, knots: int, octaves: int) -> np.ndarray:
        """Fractal noise along a line, mostly between -1 and 1."""
        along = np.linspace(0, 1, length)
        total = np.zeros(length)
        for octave in range(octaves):
            heights = self._noise.uniform(-1, 1, knots << octave)
            total += np.interp(along, np.linspace(0, 1, len(heights)), heights) / 2**octave
        return total

    def places(self, count: int, top: float, bottom: float) -> Iterable[tuple[float, float]]:
        """Scattered across the picture, from back to front."""
        depths = sorted(self.between(top, bottom) for _ in range(count))
        return [(self.between(0, WIDTH), y) for y in depths]

    def finish(self) -> np.ndarray:
        """The picture as uint8 RGB, with the grain of paper."""
        grain = cv2.GaussianBlur(self._noise.standard_normal((HEIGHT, WIDTH, 1), "f"), (0, 0), 0.8)
        pixels = np.asarray(self._image.reduce(_FINER)) + 6 * np.atleast_3d(grain)
        return pixels.clip(0, 255).astype(np.uint8)


def _fine(coordinates: ArrayLike) -> list[float]:
    return (np.ravel(coordinates) * _FINER).tolist()
