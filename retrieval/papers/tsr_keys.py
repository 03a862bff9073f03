"""The keys of plain TSR, and the score of the methods that compare only keys."""

import numpy as np

from retrieval.triangles.scoring import Scores


def shared_keys(
    image_ids: np.ndarray, keys: np.ndarray, wanted: np.ndarray, counts: np.ndarray
) -> Scores:
    """The share of a multiset of keys that each image has. `wanted` is sorted and distinct."""
    place = np.searchsorted(wanted, keys).clip(max=len(wanted) - 1)
    cells = (image_ids.astype(np.int64) << 32 | place)[wanted[place] == keys]
    cells, found = np.unique(cells, return_counts=True)
    return Scores.summed(cells >> 32, np.minimum(found, counts[cells % 2**32]) / counts.sum())


def tsr_keys(k1: np.ndarray, k2: np.ndarray, k3: np.ndarray, classes: int) -> np.ndarray:
    """Eq. 1, from Δ-TSR's keys. θ is the acute angle between side ij and the median from k."""
    a, b = np.radians(k2, dtype=float), np.radians(k3, dtype=float)
    theta = np.degrees(np.arctan2(2 * np.sin(a) * np.sin(b), abs(np.sin(a - b)))).round(6)
    return k1 * classes + np.minimum(theta * classes // 90, classes - 1).astype(np.int64)
