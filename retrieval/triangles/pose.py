"""What an alignment means: where the query lies in the image, and how the two are related."""

from typing import NamedTuple

import cv2
import numpy as np

from retrieval.settings import Relation
from retrieval.triangles.alignment import Alignment
from retrieval.triangles.keypoints import Points
from retrieval.triangles.views import View

WHOLE = 0.9  # the share of a picture that counts as all of it
MIN_AGREEMENT = 0.6  # of the detail where two pictures overlap, for more than a shared part
MIN_SPAN = 0.15  # of that overlap's area, likewise

_PAIRS_PER_CELL = 2.5
_MOST_CELLS = 100
_NEAR_HORIZON = 0.2


class Pose(NamedTuple):
    mirrored: bool
    rotation: float
    scale: float


def mapped(homography: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(places[None], homography)[0]


def pose_of(alignment: Alignment, query: View) -> Pose:
    """The similarity nearest to the alignment, in the middle of its pairs."""
    (a, b), (c, d) = _tangent(alignment, query)[:2, :2].tolist()
    determinant = a * d - b * c
    if determinant < 0:
        a, c = -a, -c
    return Pose(
        determinant < 0, float(np.degrees(np.arctan2(c - b, a + d))), abs(determinant) ** 0.5
    )


def outline_of(alignment: Alignment, query: View) -> np.ndarray:
    """The query's corners in the image."""
    h = alignment.homography
    if (query.corners @ h[2, :2] + h[2, 2]).min() < _NEAR_HORIZON:
        h = _tangent(alignment, query)  # beyond the horizon, a corner has no image
    return mapped(h, query.corners)


def span(view: View, rows: np.ndarray) -> float:
    """The area of the convex hull of some points."""
    return cv2.contourArea(cv2.convexHull(view.places[rows])) if len(rows) else 0.0


def relation_of(alignment: Alignment, query: View, image: View) -> Relation:
    """A part that two pictures share leaves the rest of their overlap in disagreement."""
    outline = outline_of(alignment, query)
    overlap, _ = cv2.intersectConvexConvex(outline, image.corners)
    if not overlap or span(image, alignment.image_rows) < MIN_SPAN * overlap:
        return Relation.SHARED_PART

    in_image = image.holds(mapped(alignment.homography, query.places))
    back = mapped(np.linalg.inv(alignment.homography), image.places)
    in_query = query.holds(back)
    scale = pose_of(alignment, query).scale
    cells = min(len(alignment.query_rows) / _PAIRS_PER_CELL, _MOST_CELLS)
    side = (overlap / cells) ** 0.5 / scale
    paired = query.places[alignment.query_rows]
    ours, theirs = _comparable(query.points.take(in_image), image.points.take(in_query), scale)
    query_detail, image_detail = query.places[in_image][ours], back[in_query][theirs]
    # A blank margin, such as the corners of a turned picture, is no disagreement.
    details = (
        query_detail[among(back[in_query], query_detail)],
        image_detail[among(query.places[in_image], image_detail)],
    )
    if any(_share_near(paired, detail, side) < MIN_AGREEMENT for detail in details):
        return Relation.SHARED_PART

    query_share, image_share = overlap / cv2.contourArea(outline), overlap / image.area
    if min(query_share, image_share) >= WHOLE:
        return Relation.SAME
    # The blank corners of a turned picture may stick out; it is the detail that has to fit.
    if query_share > image_share and max(query_share, in_image.mean()) >= WHOLE:
        return Relation.INSIDE
    if max(image_share, in_query.mean()) >= WHOLE:
        return Relation.CONTAINS
    return Relation.INSIDE if in_image.mean() >= WHOLE else Relation.SHARED_PART


def _comparable(query: Points, image: Points, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Which points of each are not too fine or too faint for the other picture to have kept."""
    sizes = query.frames[:, 2] * scale, image.frames[:, 2]
    finest = max(size.min(initial=np.inf) for size in sizes)
    faintest = max(
        np.sort(each.contrast)[len(each.contrast) // 4 :].min(initial=np.inf)
        for each in (query, image)
    )
    return (
        (sizes[0] >= finest) & (query.contrast >= faintest),
        (sizes[1] >= finest) & (image.contrast >= faintest),
    )


def among(bounds: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Which places lie in the convex hull of `bounds`."""
    if not len(bounds):
        return np.zeros(len(places), bool)
    hull = cv2.convexHull(bounds)[:, 0]
    inwards = (np.roll(hull, -1, axis=0) - hull)[:, ::-1] * np.array([-1, 1], np.float32)
    return (inwards @ places.T >= (inwards * hull).sum(axis=1, keepdims=True)).all(axis=0)


def _share_near(paired: np.ndarray, places: np.ndarray, side: float) -> float:
    """The share of the places whose cell, in a grid of this side, holds a paired point.

    Crowded cells count for less than their points, so that lettering does not decide it.
    """
    cells = (np.concatenate([paired, places]) / side).astype(np.intp) % 64
    numbers = cells[:, 0] * 64 + cells[:, 1]
    weights = np.sqrt(np.bincount(numbers[len(paired) :], minlength=64 * 64))
    return weights[np.unique(numbers[: len(paired)])].sum() / weights.sum() if len(places) else 1.0


def _tangent(alignment: Alignment, query: View) -> np.ndarray:
    """The affine map that agrees with the homography in the middle of the pairs."""
    h = alignment.homography
    paired = query.places[alignment.query_rows]
    middle = paired.sum(axis=0) / max(len(paired), 1)
    u, v, w = h[:, :2] @ middle + h[:, 2]
    target = np.array([u, v]) / w
    tangent = np.eye(3)
    tangent[:2, :2] = (h[:2, :2] - np.outer(target, h[2, :2])) / w
    tangent[:2, 2] = target - tangent[:2, :2] @ middle
    return tangent
