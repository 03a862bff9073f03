"""A page's triangles, chosen in each panel and in the print apart.

On one ranking the print would win nearly every place, and a faint panel none.
"""

from collections.abc import Callable

import numpy as np

from retrieval.features.keypoints import Points
from retrieval.triangles.selection import Triangles


def select_by_panel(points: Points, select: Callable[[np.ndarray], Triangles]) -> Triangles:
    """The triangles that `select` finds in each panel's rows, ranked so that panels take turns."""
    corners, costs = [], []
    for number in np.unique(points.panel):
        rows = np.flatnonzero(points.panel == number).astype(np.int32)
        own = select(rows)
        corners.append(rows[own.corners])
        # About one triangle is stored for each point, so that is where the rankings are levelled.
        costs.append(own.costs - own.costs[: len(rows)][-1:].sum())
    order = np.argsort(every := np.concatenate(costs), kind="stable")
    return Triangles(np.concatenate(corners)[order], every[order])
