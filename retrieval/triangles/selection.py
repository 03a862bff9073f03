"""Which triangles to store and to look up: each pivot with pairs of its best neighbours.

A picture and its copy must choose the same triangles without seeing each other. So the choice
uses only what survives cropping and scaling, and a query asks for more than was stored.
"""

from typing import NamedTuple

import numpy as np

from retrieval.compiled import kernel
from retrieval.features.calibration import SelectionWeights
from retrieval.features.keypoints import Points, cells_of, strength


class NeighbourOptions(NamedTuple):
    """Which points a pivot forms triangles with. The kernels below compile these in."""

    neighbours: int = 5
    """A pivot forms a triangle with each pair of this many neighbours."""
    nearest: float = 1.3
    """Points within this many sizes of each other are the same spot, and not neighbours."""
    smallest: float = 0.6
    """A neighbour's least size over the pivot's, since finer points vanish first on reduction."""
    pull: float = 0.5
    """A neighbour's squared distance is divided by its strength to this power."""
    flattest: float = 0.35
    """The least sine of a triangle's sharpest angle, since slivers all have the same angles."""


NEIGHBOURHOOD = NeighbourOptions()


_UNUSABLE = 2**31 - 1  # as a cost

_PAIRS = np.array([(a, b) for b in range(NEIGHBOURHOOD.neighbours) for a in range(b)])


class Triangles(NamedTuple):
    corners: np.ndarray
    """(n, 3) rows of the points, the pivot first."""
    costs: np.ndarray
    """Rising: minus the log of the odds that the triangle is worth storing."""


def select_triangles(
    points: Points, certainty: np.ndarray, weights: SelectionWeights, spread: float
) -> Triangles:
    """Distinct triangles, best first. `certainty` is the chance that each point's label repeats.

    As with keypoints, `spread` holds back the areas that have many already.
    """
    frames = points.frames
    corners = np.empty((len(frames) * len(_PAIRS), 3), np.int32)
    handicaps = strength(frames[:, 2], points.contrast) ** np.float32(-NEIGHBOURHOOD.pull)
    corners = corners[: _triangulate(frames.T.copy(), handicaps, corners)]
    corners = corners[_first_occurrences(corners, len(frames))]

    contrast, size = np.log(points.contrast), np.log(frames[:, 2])
    merit = (
        weights.contrast * contrast
        + weights.certainty * np.log(certainty)
        + weights.burstiness * np.log(points.burstiness)
    )
    powers = weights.faintest, weights.finest, weights.size_ratio, weights.span
    costs = _costs(corners, frames, merit, contrast, size, powers)
    _add_crowding(costs, np.argsort(costs), corners, cells_of(frames), spread, weights.reuse)
    order = np.argsort(costs)
    return Triangles(corners.take(order, axis=0), costs[order])


@kernel
def _costs(
    corners: np.ndarray,
    frames: np.ndarray,
    merit: np.ndarray,
    contrast: np.ndarray,
    size: np.ndarray,
    powers: tuple[float, float, float, float],
) -> np.ndarray:
    """Minus the log of each triangle's odds. `contrast` and `size` are logarithms."""
    faintest_power, finest_power, ratio_power, span_power = powers
    costs = np.empty(len(corners))
    for n in range(len(corners)):
        a, b, c = corners[n, 0], corners[n, 1], corners[n, 2]
        longest = 0.0
        for start, end in (a, b), (b, c), (c, a):
            dx, dy = frames[start, 0] - frames[end, 0], frames[start, 1] - frames[end, 1]
            longest = max(longest, dx * dx + dy * dy)
        span = np.log(longest) / 2 - (size[a] + size[b] + size[c]) / 3
        finest, coarsest = min(size[a], size[b], size[c]), max(size[a], size[b], size[c])
        odds = (
            merit[a]
            + merit[b]
            + merit[c]
            + faintest_power * min(contrast[a], contrast[b], contrast[c])
        )
        costs[n] = -(
            odds + finest_power * finest + ratio_power * (coarsest - finest) + span_power * span
        )
    return costs


@kernel
def _add_crowding(
    costs: np.ndarray,
    order: np.ndarray,
    corners: np.ndarray,
    cells: np.ndarray,
    spread: float,
    reuse: float,
) -> None:
    """Charge each triangle for the better ones in its pivot's cell and on its corners."""
    in_cell, on_point = np.ones(len(cells)), np.ones(len(cells))
    for n in order:
        a, b, c = corners[n, 0], corners[n, 1], corners[n, 2]
        costs[n] += spread * np.log(in_cell[cells[a]])
        costs[n] -= reuse * np.log(on_point[a] * on_point[b] * on_point[c])
        in_cell[cells[a]] += 1
        for point in a, b, c:
            on_point[point] += 1


@kernel
def _triangulate(columns: np.ndarray, handicaps: np.ndarray, corners: np.ndarray) -> int:
    x, y, size = columns[0], columns[1], columns[2]
    costs = np.empty(len(x), np.int32)
    neighbours = np.empty(NEIGHBOURHOOD.neighbours, np.int64)
    unusable, count = np.int32(_UNUSABLE), 0
    for pivot in range(len(x)):
        pivot_x, pivot_y, pivot_size = x[pivot], y[pivot], size[pivot]
        unit = np.float32(2**16) / (pivot_size * pivot_size * handicaps[pivot])
        for other in range(len(x)):
            dx, dy = x[other] - pivot_x, y[other] - pivot_y
            distance = dx * dx + dy * dy
            gap = np.float32(NEIGHBOURHOOD.nearest) * max(size[other], pivot_size)
            usable = (distance > gap * gap) & (
                size[other] > np.float32(NEIGHBOURHOOD.smallest) * pivot_size
            )
            cost = np.int32(min(distance * handicaps[other] * unit, np.float32(2**30)))
            costs[other] = cost if usable else unusable
        found = _cheapest(costs, neighbours)
        for pair in range(found * (found - 1) // 2):
            a, b = neighbours[_PAIRS[pair, 0]], neighbours[_PAIRS[pair, 1]]
            if _has_body(x[a] - pivot_x, y[a] - pivot_y, x[b] - pivot_x, y[b] - pivot_y):
                corners[count, 0], corners[count, 1], corners[count, 2] = pivot, a, b
                count += 1
    return count


@kernel
def _cheapest(costs: np.ndarray, chosen: np.ndarray) -> int:
    """Fill `chosen` with the places of the least usable costs, in order, and count them."""
    found, bar = 0, _UNUSABLE
    for candidate in range(len(costs)):
        cost = costs[candidate]
        if cost >= bar:  # Nearly always, once the list is full.
            continue
        place = min(found, len(chosen) - 1)
        while place and costs[chosen[place - 1]] > cost:
            chosen[place] = chosen[place - 1]
            place -= 1
        chosen[place], found = candidate, min(found + 1, len(chosen))
        if found == len(chosen):
            bar = costs[chosen[found - 1]]
    return found


@kernel
def _has_body(ux: float, uy: float, vx: float, vy: float) -> bool:
    u, v, w = ux * ux + uy * uy, vx * vx + vy * vy, (ux - vx) ** 2 + (uy - vy) ** 2
    return (ux * vy - uy * vx) ** 2 > NEIGHBOURHOOD.flattest**2 * max(u * v, u * w, v * w)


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
