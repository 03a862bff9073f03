"""From the hits of a range look-up to a score for each image."""

from typing import NamedTuple

import numpy as np

from retrieval.triangles.similarity import mutually_best


class Scores(NamedTuple):
    """Image ids, and the score of each."""

    ids: np.ndarray
    values: np.ndarray

    @classmethod
    def summed(cls, image_ids: np.ndarray, weights: np.ndarray) -> "Scores":
        """Each image's sum of the weights that go with its id."""
        ids, image = np.unique(image_ids, return_inverse=True)
        return cls(ids, np.bincount(image, weights, len(ids)))

    def best(self, count: int) -> dict[int, float]:
        """By id, best first. An image that has nothing in common with the query is left out."""
        order = np.lexsort((self.ids, -self.values.round(9)))[:count]
        return {int(self.ids[n]): round(float(self.values[n]), 6) for n in order if self.values[n]}


def corners_of(signatures: np.ndarray) -> np.ndarray:
    """The (n, 3) point numbers of SIGNATURE or HIT rows."""
    return np.column_stack([signatures[name] for name in ("point_i", "point_j", "point_k")])


def image_similarities(
    hits: np.ndarray, triangle_of: np.ndarray, sims: np.ndarray
) -> tuple[Scores, np.ndarray]:
    """SIM (Eq. 12) with every image at once, and the rows of the hits that it pairs (Eq. 11).

    `triangle_of` numbers the query's triangle behind each probe, from 0.
    """
    image = _numbered(hits["image_id"])
    corners = corners_of(hits) @ (1, 2**16, 2**32)
    ours = _numbered(image << 32 | triangle_of[hits["probe"]])
    theirs = _numbered(image << 32 | _numbered(corners))
    order = np.lexsort((theirs, ours))  # Ties then fall the same way whatever the server's order.
    order = order[sims[order] > 0]
    kept = order[mutually_best(ours[order], theirs[order], sims[order])]
    return Scores.summed(hits["image_id"][kept], sims[kept] / (triangle_of.max() + 1)), kept


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1].astype(np.int64)
