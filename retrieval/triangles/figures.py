"""A picture as the paper sees it: labelled points, and the triangles chosen among them."""

from typing import NamedTuple

import numpy as np

from retrieval.settings import IndexSettings, Selection, Strategy
from retrieval.triangles import signatures
from retrieval.triangles.indexing import Constellation, index_keypoints
from retrieval.triangles.keypoints import Points
from retrieval.triangles.strategies import around, choose, distinct, neighbourhoods, subsets
from retrieval.triangles.vocabulary import Vocabulary


class Figure(NamedTuple):
    frames: np.ndarray
    """(n, 4) float32: x, y, size and angle in radians."""
    labels: np.ndarray
    """(n,), from 1."""
    corners: np.ndarray
    """(m, degree) rows of the points."""

    @classmethod
    def of(
        cls,
        points: Points,
        vocabulary: Vocabulary,
        selection: Selection,
        triangles: int,
        degree: int = 3,
    ) -> "Figure":
        """`triangles` is how many the strategy `best` takes; the others have no such bound."""
        if selection.strategy != Strategy.BEST:
            labels = vocabulary.nearest(points.descriptors)[0][:, 0]
            return cls(points.frames, labels, choose(points.frames, labels, selection, degree))
        constellation = Constellation(points, vocabulary)
        corners = constellation.triangles.corners[:triangles]
        if degree > 3:
            corners = _widened(corners, len(points.frames), degree)
        return cls(points.frames, constellation.labels[:, 0], corners)

    def signatures(self) -> np.ndarray:
        return signatures.sign(self.frames, self.corners, self.labels[self.corners])

    def probes(self, angle_tolerance: int) -> tuple[np.ndarray, np.ndarray]:
        """The signatures to look up, and the triangle that each came from."""
        labels = self.labels[self.corners]
        return signatures.probes(self.frames, self.corners, labels, angle_tolerance)


def stored_rows(
    keypoints: np.ndarray, width: int, height: int, vocabulary: Vocabulary, settings: IndexSettings
) -> tuple[np.ndarray, np.ndarray]:
    """The keypoints with their labels, and their signatures, under any selection."""
    selection = Selection.parse(settings.selection)
    if selection.strategy == Strategy.BEST:
        return index_keypoints(keypoints, width, height, vocabulary, settings)
    points = Points.unpack(keypoints, width, height)
    figure = Figure.of(points, vocabulary, selection, settings.triangles)
    labelled = keypoints.copy()
    labelled["label"] = figure.labels
    return labelled, figure.signatures()


def _widened(triangles: np.ndarray, points: int, degree: int) -> np.ndarray:
    """Each pivot with every `degree` - 1 of the neighbours that its triangles have."""
    near = np.zeros((points, points), bool)
    near[triangles[:, :1], triangles[:, 1:]] = True
    polygons = (
        around(pivots, members, subsets(members.shape[1], degree - 1))
        for pivots, members in neighbourhoods(near, degree - 1)
    )
    return distinct(polygons, degree)
