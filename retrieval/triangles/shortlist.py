"""From index hits to the images worth verifying, each with its seeds."""

from bisect import bisect_right
from operator import neg

import numpy as np

CORNERS = ("point_i", "point_j", "point_k")
_HALVING_DISTANCE = 2.0  # bits of code by which a hit's vote halves
_MOST_SEEDS = 64


def seeds_of(probes: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """(n, 2, 3): the corners of each probe, and those of the signature that it hit."""
    return np.array([[rows[name] for name in CORNERS] for rows in (probes, hits)]).transpose(
        2, 0, 1
    )


class Shortlist:
    """Images by falling votes.

    A pivot votes once for an image, by its closest code. Its vote shrinks if it repeats in the
    query, or if it also votes for many other images, as the points of a watermark do.
    """

    def __init__(
        self, hits: np.ndarray, probes: np.ndarray, pivots: np.ndarray, repeats: np.ndarray
    ) -> None:
        hits = hits.take(np.argsort(hits["image_id"].astype(np.int64) * 128 + hits["distance"]))
        images, pivot = hits["image_id"].astype(np.int64), pivots[hits["probe"]]
        self._images, self._hits, self._probes = images, hits, probes

        _, closest = np.unique(images * len(repeats) + pivot, return_index=True)
        voters = pivot[closest]
        sureness = np.exp2((12 - np.maximum(hits["distance"][closest], 8)) / _HALVING_DISTANCE)
        spread = 1 + np.bincount(voters, sureness)[voters] / 8
        ids, voted_for = np.unique(images[closest], return_inverse=True)
        votes = np.bincount(voted_for, sureness / (spread * np.sqrt(repeats[voters])), len(ids))
        order = np.argsort(-votes, kind="stable")
        self.ids: list[int] = ids[order].tolist()
        self.votes: list[float] = votes[order].tolist()

    def drop_below(self, votes: float) -> None:
        count = bisect_right(self.votes, -votes, key=neg)
        del self.ids[count:], self.votes[count:]

    def seeds(self, image_id: int) -> np.ndarray:
        first, end = np.searchsorted(self._images, (image_id, image_id + 1))
        hits = self._hits[first:end][:_MOST_SEEDS]
        return seeds_of(self._probes.take(hits["probe"]), hits)
