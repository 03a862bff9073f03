"""The stored vectors that are nearest to a text's.

A text's vector lies far from every picture's, even from those that it describes. Its cosines differ
by little, so cells and codes tell less about it than about a picture, and far more keys are read.
"""

import numpy as np

from retrieval.indexes.query import Search
from retrieval.indexes.vectors.index import NearVectors, VectorIndex
from retrieval.indexes.vectors.rows import VECTOR_KEYS
from retrieval.store.shortlist import nearest_keys

_TEXT_KEYS = VECTOR_KEYS._replace(entries_per_root=300)
_SHORTLIST = 1000  # beyond `top`
_FEEDBACK = 5  # of the best pictures, whose own neighbours are then looked up
_FEEDBACK_SHORTLIST = 200


def nearest_to_text(
    index: VectorIndex, search: Search, text: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ids of the best `top` allowed images, best first, and their cosines with `text`."""
    connection, top = search.connection, search.options.top
    if not (space := index.space(connection)):
        return np.empty(0, np.int64), np.empty(0)

    def best_of(shortlist: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        ids, vectors = index.read(connection, shortlist, len(text))
        best = np.lexsort((ids, -(vectors @ text)))[:count]
        return ids[best], vectors[best]

    # Keys describe how a picture differs from the mean picture. A probe has that mean taken off,
    # which would turn a text's towards whatever is least like the mean, so it is first added.
    probes = space.quantiser.probes((text + space.quantiser.mean)[None], space.first_cell)
    [nearest] = nearest_keys(connection, _TEXT_KEYS, probes, top + _SHORTLIST, search.allowed)
    ids, vectors = best_of(nearest.ids, max(top, _FEEDBACK))
    if len(ids):
        typical = NearVectors(index, search, vectors[:_FEEDBACK].mean(axis=0))
        ids, vectors = best_of(np.union1d(ids, typical.shortlist(_FEEDBACK_SHORTLIST)), top)
    return ids, vectors @ text
