"""The look-up in memory, for the few images that a narrow filter lets through."""

import numpy as np

from retrieval.indexes.triangles.reading import HIT
from retrieval.settings import Tolerances
from retrieval.triangles.codes import code_distances
from retrieval.triangles.similarity import equal_keys, keep_within


class SignatureSet:
    """Some images' signatures. No other image can hide them, however crowded their keys are."""

    def __init__(self, rows: np.ndarray) -> None:
        """`rows` have the fields of SIGNATURE and an `image_id`."""
        self._rows = rows.take(np.argsort(rows["k1"], kind="stable"))
        self._keys = np.ascontiguousarray(self._rows["k1"])

    def look_up(self, probes: np.ndarray, tolerances: Tolerances, max_distance: int) -> np.ndarray:
        """The HIT rows that the store's `look_up` gives for these images, at any depth."""
        ours, theirs = equal_keys(probes["k1"], self._keys)
        close = code_distances(probes["code"][ours], self._rows["code"][theirs]) <= max_distance
        ours, theirs = keep_within(probes, self._rows, (ours[close], theirs[close]), tolerances)
        found, hits = self._rows.take(theirs), np.empty(len(ours), HIT)
        hits["probe"], hits["distance"] = ours, code_distances(probes["code"][ours], found["code"])
        for name in dict(HIT).keys() - {"probe", "distance"}:
            hits[name] = found[name]
        return hits
