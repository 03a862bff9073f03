"""View synthesis: other ways to see a query, for when the first finds nothing.

A faint part of a busy picture loses its keypoints to the rest, a flash washes detail out, and a
steep viewpoint changes every descriptor. So the query is described again more densely, then with
its highlights stretched, and then squeezed along a few directions (Morel and Yu, "ASIFT: a new
framework for fully affine invariant image comparison").
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from retrieval.features.extractors import extract, extractor_of
from retrieval.features.keypoints import Points
from retrieval.settings import IndexSettings


class SynthesisOptions(NamedTuple):
    """Which other views of a query are made."""

    thinning: int = 3
    """Each thinned set of points is this many times smaller than the one before."""
    fewest_points: int = 12
    """No thinned set is smaller than this."""
    pattern_burstiness: int = 24
    """A query is a pattern if most of its points are burstier than this."""
    density: int = 2
    """The dense view has this many times the usual number of keypoints."""
    even_spread: float = 1.25
    """The dense view's spread, which is high so that faint areas get points."""
    highlight_gamma: float = 2.5
    """The power of brightness that stretches the highlights."""
    tilt: float = 1.6
    """The factor by which a tilted view is squeezed."""
    tilt_directions: int = 3
    """The number of tilted views, whose directions are evenly spaced."""
    shot_pixels: int = 400_000
    """Smaller pictures get only the dense view: they are rarely camera shots."""
    shot_aspect: int = 5
    """So do longer strips, which would need a vast canvas to be squeezed aslant."""


SYNTHESIS = SynthesisOptions()


_HIGHLIGHTS = (255 * np.linspace(0, 1, 256) ** SYNTHESIS.highlight_gamma).astype(np.uint8)


class SynthesisedView(NamedTuple):
    """The keypoints of an altered copy of the query."""

    seen: Points
    """In the frame in which their triangles are to be formed."""
    to_query: np.ndarray
    """3×3, from that frame to the query's."""
    spread: float
    """What the points were found with, and their triangles are to be chosen with."""


def thinned(points: Points) -> Iterator[np.ndarray]:
    """Ever fewer rows of the best and largest points.

    An image of which the query is a small part has kept only a few points there, so those have
    other neighbours than in the query.
    """
    rows = np.arange(len(points.frames))
    size = points.frames[:, 2]
    while len(rows) >= SYNTHESIS.thinning * SYNTHESIS.fewest_points:
        rows = rows[size[rows] >= np.median(size[rows])][: round(len(rows) / SYNTHESIS.thinning)]
        yield rows


def is_pattern(points: Points) -> bool:
    """Whether the points are of a lattice or of text, where more views only add look-alikes."""
    return 2 * int((points.burstiness > SYNTHESIS.pattern_burstiness).sum()) > len(
        points.burstiness
    )


def synthesised_views(
    pixels: np.ndarray, to_query: np.ndarray, settings: IndexSettings
) -> Iterator[SynthesisedView]:
    """The views of an RGB picture, the likeliest to help first, each made when it is asked for.

    `to_query` (3×3) places `pixels` in the query.
    """
    height, width = pixels.shape[:2]
    spread = extractor_of(settings).calibration.spread
    # A small picture was enlarged at first. As it is, a crop has the very points of its source.
    area = min(settings.pixels, width * height)
    dense = replace(settings, keypoints=SYNTHESIS.density * settings.keypoints, pixels=area)
    found = extract(pixels, dense, SYNTHESIS.even_spread)
    yield SynthesisedView(Points.unpack(found, width, height), to_query, SYNTHESIS.even_spread)

    if width * height < SYNTHESIS.shot_pixels or max(width, height) > SYNTHESIS.shot_aspect * min(
        width, height
    ):
        return
    found = extract(cv2.LUT(pixels, _HIGHLIGHTS), settings, spread / 2)
    yield SynthesisedView(Points.unpack(found, width, height), to_query, spread / 2)

    zoom = (min(SYNTHESIS.shot_pixels, settings.pixels) * SYNTHESIS.tilt / (width * height)) ** 0.5
    if zoom < 1:
        size = (round(width * zoom), round(height * zoom))
        to_query = to_query @ np.diag([width / size[0], height / size[1], 1])
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    for direction in np.arange(SYNTHESIS.tilt_directions) * np.pi / SYNTHESIS.tilt_directions:
        squeezed, warp = _squeezed(pixels, direction)
        found = extract(squeezed, settings)
        seen = Points.unpack(found, squeezed.shape[1], squeezed.shape[0])
        yield SynthesisedView(seen, to_query @ np.linalg.inv(warp), spread)


def _squeezed(pixels: np.ndarray, direction: float) -> tuple[np.ndarray, np.ndarray]:
    axis = np.array([np.cos(direction), np.sin(direction)])
    warp = np.eye(3)
    warp[:2, :2] -= (1 - 1 / SYNTHESIS.tilt) * np.outer(axis, axis)
    height, width = pixels.shape[:2]
    corners = np.array([(0, 0), (width, 0), (0, height), (width, height)]) @ warp[:2, :2].T
    warp[:2, 2] = -corners.min(axis=0)
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return cv2.warpAffine(pixels, warp[:2], size, borderMode=cv2.BORDER_REPLICATE), warp
