"""From a picture's pixels to its cloned areas: each proposal is refined, grown and weighed."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from retrieval.features.extractors import extract
from retrieval.features.keypoints import Points
from retrieval.settings import IndexSettings
from retrieval.verification.alignment import Alignment
from retrieval.verification.clones.proposals import proposals
from retrieval.verification.clones.surface import Surface
from retrieval.verification.pose import among, mapped


class CloneOptions(NamedTuple):
    """How hard clones are looked for, and what counts as one."""

    pixels: int = 500_000
    """A smaller picture is enlarged towards this area, at most twofold, to find finer points."""
    keypoints: int = 5000
    """The most points, which is nearly all that a small picture has."""
    faint_gain: float = 4.0
    """Faint detail is strengthened by this before points are found, so that a sky has some."""
    attempts: int = 24
    """The most proposals that the pixels are asked about."""
    growths: int = 4
    """The most times that the box around one is widened."""
    min_area: int = 100
    """One that agrees in fewer pixels is given up."""
    min_bits: float = 26.0
    """A clone's agreement is worth this much. Things that only look alike seldom reach it."""
    min_density: float = 0.03
    """It is worth this much for each pixel, unlike the wide but loose likeness of bricks."""
    min_fill: float = 0.35
    """It agrees in this share of its hull, which two frames or two rows of print do not."""
    max_overlap: float = 0.05
    """An area with more of itself in its counterpart is a pattern, or symmetrical."""
    min_shift: float = 3.0
    """One that moves by fewer pixels has slid onto itself."""
    over_pattern: float = 1.3
    """A clone within a pattern agrees this many times better than the pattern does with itself."""
    mirror_gap: float = 8.0
    """A mirrored one also keeps this many pixels away from it, unlike the wings of a moth."""


CLONES = CloneOptions()


class Clone(NamedTuple):
    alignment: Alignment
    hull: np.ndarray
    """(n, 2): around the area that the alignment takes to its counterpart."""
    area: int
    """The pixels in it that agree."""
    bits: float
    is_apart: bool


def dense_points(pixels: np.ndarray, settings: IndexSettings) -> Points:
    """Far more keypoints of an RGB picture than are stored, in its smooth areas too."""
    height, width = pixels.shape[:2]
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    # A median keeps to its side of a pasted edge, so a clone's new surroundings matter less.
    detail = grey - cv2.blur(cv2.medianBlur(grey, 17).astype(np.float32), (3, 3))
    # Linear where it is faint, and logarithmic where it is strong.
    boosted = 128 + 24 * np.arcsinh(detail * (CLONES.faint_gain / 24))
    zoom = np.clip((CLONES.pixels / grey.size) ** 0.5, 1, 2)
    boosted = cv2.resize(boosted, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    picture = cv2.cvtColor(np.rint(boosted).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)
    dense = replace(settings, pixels=boosted.size, keypoints=CLONES.keypoints)
    return Points.unpack(extract(picture, dense, spread=1.0), width, height)


def confirmed_clones(pixels: np.ndarray, points: Points) -> list[Clone]:
    """The clones among these points of an RGB picture, the strongest first."""
    surface, places = Surface(pixels), points.frames[:, :2]
    is_print = surface.is_print[tuple(places.astype(int).T[::-1])] > 0
    (rows,) = np.nonzero(~is_print)
    is_explained, found = np.zeros(len(places), bool), []
    every = (
        each._replace(query_rows=rows[each.query_rows], image_rows=rows[each.image_rows])
        for each in islice(proposals(points.take(rows)), 4 * CLONES.attempts)
    )
    new = (each for each in every if not _lies_in(each, is_explained))
    for proposal in islice(new, CLONES.attempts):
        if (clone := _grown(surface, proposal, points)) and clone.bits >= CLONES.min_bits:
            found.append(clone)
            if clone.is_apart:
                there = mapped(clone.alignment.homography, clone.hull)
                is_explained |= among(clone.hull, places) | among(there, places)
    patterns = [each for each in found if not each.is_apart]
    clones = [
        clone
        for clone in found
        if clone.is_apart and not any(_is_part_of(clone, pattern, places) for pattern in patterns)
    ]
    return sorted(clones, key=lambda clone: -clone.bits)


def _is_part_of(clone: Clone, pattern: Clone, places: np.ndarray) -> bool:
    """A grille also fits itself further off than its own length, but no better than close by."""
    is_no_better = clone.bits / clone.area < CLONES.over_pattern * pattern.bits / pattern.area
    there = mapped(pattern.alignment.homography, pattern.hull)
    return is_no_better and _lies_in(
        clone.alignment, among(np.vstack([pattern.hull, there]), places)
    )


def _lies_in(alignment: Alignment, marked: np.ndarray) -> bool:
    return min(marked[alignment.query_rows].mean(), marked[alignment.image_rows].mean()) > 0.5


def _grown(surface: Surface, proposal: Alignment, points: Points) -> Clone | None:
    """The area around a proposal's points in which the picture agrees with itself."""
    frames = points.frames[proposal.query_rows]
    places, margin = frames[:, :2], max(4 * frames[0, 2], 14)
    box = surface.box(places.min(axis=0) - margin, places.max(axis=0) + margin)
    similarity = surface.refined(proposal.homography, box)
    for left in range(CLONES.growths, 0, -1):
        agrees, bits = surface.agreement(similarity, box)
        area = _joined_to(places - box[:2], agrees)
        if np.count_nonzero(area) < CLONES.min_area:
            return None
        corner, size = np.reshape(cv2.boundingRect(area), (2, 2))
        if left == 1 or min(*corner, *(area.shape[::-1] - corner - size)) > 2:
            break
        low, reach = box[:2] + corner, 8 + size // 2
        similarity = surface.refined(similarity, np.append(low, low + size))
        box = surface.box(low - reach, low + size + reach)

    inside = (np.argwhere(area)[:, ::-1] + box[:2] + 0.5).astype(np.float32)
    hull = cv2.convexHull(inside)[:, 0]
    if np.linalg.norm(mapped(similarity, hull) - hull, axis=1).min() < CLONES.min_shift:
        return None
    is_apart = _is_apart(hull, inside, similarity)
    worth, filled = float(bits[area > 0].sum()), CLONES.min_fill * cv2.contourArea(hull)
    if is_apart and (len(inside) < filled or worth < CLONES.min_density * len(inside)):
        return None
    return Clone(
        proposal._replace(homography=similarity),
        hull,
        len(inside),
        worth,
        is_apart,
    )


def _joined_to(seeds: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The parts of a mask that reach one of these places, across small gaps."""
    _, labels = cv2.connectedComponents(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7))))
    x, y = seeds.astype(int).clip(0, np.subtract(mask.shape[::-1], 1)).T
    return np.isin(labels, labels[y, x]) * mask


def _is_apart(hull: np.ndarray, inside: np.ndarray, similarity: np.ndarray) -> bool:
    if np.linalg.det(similarity) < 0:
        outwards = hull - hull.mean(axis=0)
        hull = hull + CLONES.mirror_gap * outwards / np.linalg.norm(outwards, axis=1)[:, None]
    return among(hull, mapped(similarity, inside[::7])).mean() <= CLONES.max_overlap
