"""From pixels to the keypoints that a collection stores."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from retrieval.settings import IndexSettings
from retrieval.triangles import descriptors, detection, gradients

UNIT = 65536

# A stored format: SQL reads these bytes too.
KEYPOINT = np.dtype(
    [
        ("x", "<u2"),  # in 1/UNIT of the width, from the left edge
        ("y", "<u2"),  # in 1/UNIT of the height, from the top edge
        ("size", "<u2"),  # sigma, in 1/UNIT of the longer side
        ("angle", "<u2"),  # in 1/UNIT of a turn, clockwise from the x axis
        ("label", "<u2"),  # from 1; 0 until a vocabulary has labelled the point
        ("contrast", "u1"),  # 128 + 16 log2 of grey levels
        ("repeats", "u1"),  # burstiness
        ("descriptor", "i1", descriptors.DIMENSIONS),
    ]
)

SMALL = 80_000  # smaller pictures are enlarged towards this area, to find their finest points
MAX_ZOOM = 2.0
SIZE_POWER = 0.75
SAFE_SIZE = 3.0  # larger points are no likelier to survive, and fewer of them fit in a crop
SPREAD = 0.5  # a point's strength is divided by its rank in its cell to this power
SPREAD_CELLS = 48


class Points(NamedTuple):
    """Keypoints in pixels. (0, 0) is the picture's top left corner, not a pixel's centre."""

    frames: np.ndarray
    """(n, 4) float32: x, y, size and angle in radians."""
    descriptors: np.ndarray
    """(n, DIMENSIONS) int8."""
    repeats: np.ndarray
    """(n,) float32."""
    contrast: np.ndarray
    """(n,) float32, in grey levels."""

    @classmethod
    def unpack(cls, keypoints: np.ndarray, width: float, height: float) -> "Points":
        packed = keypoints.view("<u2").reshape(-1, KEYPOINT.itemsize // 2)[:, :4]
        units = np.array([width, height, max(width, height), 2 * np.pi], np.float32) / UNIT
        return cls(
            packed * units,
            np.array(keypoints["descriptor"]),
            keypoints["repeats"].astype(np.float32),
            np.exp2(keypoints["contrast"] / np.float32(16) - 8),
        )

    def take(self, rows: np.ndarray) -> "Points":
        return Points(*(column[rows] for column in self))

    def joined(self, more: "Points") -> "Points":
        return Points(*map(np.concatenate, zip(self, more, strict=True)))


def find_keypoints(
    pixels: np.ndarray, settings: IndexSettings, spread: float = SPREAD
) -> np.ndarray:
    """The best keypoints of an RGB picture as unlabelled KEYPOINT rows, best first."""
    frames, contrast, histograms = find_histograms(pixels, settings, spread)
    return pack(frames, contrast, descriptors.project(histograms, descriptors.default_projection()))


def pack(frames: np.ndarray, contrast: np.ndarray, described: np.ndarray) -> np.ndarray:
    """KEYPOINT rows, from frames as shares of its units."""
    keypoints = np.zeros(len(frames), KEYPOINT)
    for name, column in zip(("x", "y", "size", "angle"), frames.T, strict=True):
        keypoints[name] = np.minimum(np.rint(column * UNIT), UNIT - 1)
    keypoints["contrast"] = np.rint(128 + 16 * np.log2(contrast))
    keypoints["descriptor"] = described
    keypoints["repeats"] = np.minimum(descriptors.burstiness(described), 255)
    return keypoints


def find_histograms(
    pixels: np.ndarray, settings: IndexSettings, spread: float = SPREAD
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frames as shares of KEYPOINT's units, contrasts and gradient histograms, best first."""
    grey, zoom = _working_copy(pixels, settings.pixels)
    height, width = grey.shape
    octaves = detection.scale_space(grey, blur=0.5 * max(zoom, 1))
    if not octaves:
        return np.empty((0, 4)), np.empty(0), np.empty((0, gradients.HISTOGRAM), np.float32)
    local = [detection.extrema(octave) for octave in octaves]
    octave_of = np.repeat(np.arange(len(local)), [len(points) for points in local])
    found = np.concatenate(local)
    to_centre = np.array([0.5, 0.5, 0], np.float32)
    places = found[:, :3] * np.exp2(octave_of, dtype=np.float32)[:, None] + to_centre
    best = _spread_order(
        places, strength(np.minimum(places[:, 2], SAFE_SIZE), found[:, 3]), spread
    )[: settings.keypoints]

    def described() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        for number, octave in enumerate(octaves):
            (ranks,) = np.nonzero(octave_of[best] == number)
            source, angles, histograms = gradients.describe(octave, found[best[ranks]])
            yield ranks[source], angles, histograms

    ranks, angles, histograms = map(np.concatenate, zip(*described(), strict=True))
    kept = np.argsort(ranks, kind="stable")[: settings.keypoints]
    rows = best[ranks[kept]]
    shares = places[rows] / (width, height, max(width, height))
    frames = np.column_stack([shares, angles[kept] / (2 * np.pi) % 1])
    return frames, found[rows, 3], histograms[kept]


def _working_copy(pixels: np.ndarray, most: int) -> tuple[np.ndarray, float]:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    zoom = min((most / grey.size) ** 0.5, max(1, min(MAX_ZOOM, (SMALL / grey.size) ** 0.5)))
    height, width = (max(1, round(side * zoom)) for side in grey.shape)
    interpolation = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    levels = np.asarray(grey, np.float32)
    return cv2.resize(levels, (width, height), interpolation=interpolation), zoom


def strength(size: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """How likely points are to be found again: large, clear ones survive blur and reduction."""
    return contrast * size**SIZE_POWER


def cells_of(places: np.ndarray) -> np.ndarray:
    """For each point, its cell in a square grid over them all, numbered below their count."""
    if not len(places):
        return np.empty(0, np.intp)
    x, y = (column - column.min() for column in places.T[:2])
    side = np.sqrt((x.max() + 1) * (y.max() + 1) / SPREAD_CELLS)
    column, row = (x / side).astype(np.intp), (y / side).astype(np.intp)
    cells = row * (column.max() + 1) + column
    return (np.bincount(cells) > 0).cumsum()[cells] - 1


def _spread_order(places: np.ndarray, strengths: np.ndarray, spread: float) -> np.ndarray:
    """Rank points by strength, holding back crowded areas so that plain ones get their share."""
    by_strength = np.argsort(-strengths)
    cells = cells_of(places).astype(np.uint16)[by_strength]
    counts = np.bincount(cells)
    stronger_in_cell = np.arange(len(cells)) - np.repeat(counts.cumsum() - counts, counts)
    order = by_strength[np.argsort(cells, kind="stable")]
    return order[np.argsort(-strengths[order] / (1 + stronger_in_cell) ** spread)]
