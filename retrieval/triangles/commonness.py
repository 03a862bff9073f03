"""Which triangles have large keys, told from the query alone.

Edges and plain spots lie close to their words, and often beside their like. A tenth of all
triangles are of that kind, and their keys hold seven tenths of the entries that probes could meet.
In a small collection that costs nothing. In a large one, other triangles find as much for less.
"""

from typing import NamedTuple

import numpy as np

from retrieval.features.calibration import Calibration


class CommonnessOptions(NamedTuple):
    """How strongly a query avoids large keys."""

    affordable: int = 50
    """A key that is expected to hold up to this many entries costs nothing."""
    aversion: float = 2.0
    """Beyond that, a triangle's odds are divided by the excess to this power."""


COMMONNESS = CommonnessOptions()


def crowding_costs(
    corners: np.ndarray,
    labels: np.ndarray,
    cosines: np.ndarray,
    signatures: int,
    calibration: Calibration,
) -> np.ndarray:
    """What to add to each triangle's cost, in a collection of so many signatures.

    `labels` has each point's label, and `cosines` its cosine with that word.
    """
    a, b, c = corners.T
    closeness = -np.log(1.01 - cosines)
    is_same = (labels[a] == labels[b]) | (labels[b] == labels[c]) | (labels[a] == labels[c])
    log_share = (
        calibration.key_share
        + closeness[a]
        + closeness[b]
        + closeness[c]
        + calibration.same_label_share * is_same
    )
    return COMMONNESS.aversion * np.maximum(
        log_share + np.log((signatures + 1) / COMMONNESS.affordable), 0
    )
