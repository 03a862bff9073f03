"""Which triangles to store and to look up: each pivot with pairs of its best neighbours.

A picture and its copy must choose the same triangles without seeing each other. So the choice
uses only what survives cropping and scaling, and a query asks for more than was stored.
"""

from typing import NamedTuple

import numpy as np

from retrieval.compiled import kernel
from retrieval.triangles.keypoints import Points, spread_order, strength

NEIGHBOURS = 5
NEAREST = 1.3  # sizes; closer points are the same spot
SMALLEST = 0.6  # of the pivot's size; finer points vanish first when a picture is reduced
PULL = 0.6  # a neighbour's squared distance is divided by its strength to this power
FLATTEST = 0.35  # the sine of the sharpest angle; slivers all have the same angles

_PAIRS = np.array([(a, b) for b in range(NEIGHBOURS) for a in range(b)])
_RANK_OFFSET = 20
_NEIGHBOUR_COST = 0.9


class Triangles(NamedTuple):
    corners: np.ndarray
    """(n, 3) rows of the points, the pivot first."""
    costs: np.ndarray
    """Rising. Roughly minus the log of the odds that a copy of the picture stores the triangle."""


def select_triangles(points: Points, certainty: np.ndarray, spread: float) -> Triangles:
    """Distinct triangles, best first. `certainty` is the chance that each point's label repeats."""
    strengths = strength(points.frames[:, 2], points.contrast)
    pivots = spread_order(points.frames, strengths * certainty / points.repeats, spread)
    corners = np.full((len(pivots), len(_PAIRS), 3), -1, np.int32)
    _triangulate(points.frames.T.copy(), np.float32(strengths**-PULL), pivots, corners)
    costs = np.log(np.arange(len(pivots)) + _RANK_OFFSET)[:, None] + _NEIGHBOUR_COST * _PAIRS.sum(1)
    (made,) = np.nonzero(corners[..., 0].ravel() >= 0)
    made = made[np.argsort(costs.ravel()[made])]
    ranked = corners.reshape(-1, 3)[made]
    first = _first_occurrences(ranked, len(pivots))
    return Triangles(ranked[first], costs.ravel()[made[first]])


@kernel
def _triangulate(
    columns: np.ndarray, handicaps: np.ndarray, pivots: np.ndarray, corners: np.ndarray
) -> None:
    x, y, size = columns[0], columns[1], columns[2]
    # A cost in the high bits and its point in the low ones: an integer minimum vectorises.
    ranked = np.empty(len(x), np.int64)
    neighbours = np.empty(NEIGHBOURS, np.int64)
    unusable = 2**62
    for rank, pivot in enumerate(pivots):
        pivot_x, pivot_y, pivot_size = x[pivot], y[pivot], size[pivot]
        unit = np.float32(2**16) / (pivot_size * pivot_size * handicaps[pivot])
        for other in range(len(x)):
            dx, dy = x[other] - pivot_x, y[other] - pivot_y
            distance = dx * dx + dy * dy
            gap = np.float32(NEAREST) * max(size[other], pivot_size)
            usable = (distance > gap * gap) & (size[other] > np.float32(SMALLEST) * pivot_size)
            cost = np.int32(min(distance * handicaps[other] * unit, np.float32(2**30)))
            ranked[other] = cost * 2**16 + other if usable else unusable
        found = 0
        while found < NEIGHBOURS:
            best = unusable
            for other in range(len(x)):
                best = min(best, ranked[other])
            if best == unusable:
                break
            neighbours[found] = best % 2**16
            ranked[neighbours[found]] = unusable
            found += 1
        for pair in range(found * (found - 1) // 2):
            a, b = neighbours[_PAIRS[pair, 0]], neighbours[_PAIRS[pair, 1]]
            if _has_body(x[a] - pivot_x, y[a] - pivot_y, x[b] - pivot_x, y[b] - pivot_y):
                corners[rank, pair, 0], corners[rank, pair, 1], corners[rank, pair, 2] = pivot, a, b


@kernel
def _has_body(ux: float, uy: float, vx: float, vy: float) -> bool:
    u, v, w = ux * ux + uy * uy, vx * vx + vy * vy, (ux - vx) ** 2 + (uy - vy) ** 2
    return (ux * vy - uy * vx) ** 2 > FLATTEST**2 * max(u * v, u * w, v * w)


@kernel
def _first_occurrences(triangles: np.ndarray, points: int) -> np.ndarray:
    """Drop the triangles that overlapping neighbourhoods repeat."""
    first = np.empty(len(triangles), np.bool_)
    # Each point heads a chain of the triangles seen so far whose lowest corner it is.
    heads, links = np.full(points, -1), np.empty(len(triangles), np.int64)
    keys = np.empty(len(triangles), np.int64)
    for n in range(len(triangles)):
        a, b, c = triangles[n, 0], triangles[n, 1], triangles[n, 2]
        lowest, keys[n] = min(a, b, c), max(a, b, c) * 2**20 + a + b + c
        earlier = heads[lowest]
        while earlier >= 0 and keys[earlier] != keys[n]:
            earlier = links[earlier]
        first[n] = earlier < 0
        links[n], heads[lowest] = heads[lowest], n
    return first
