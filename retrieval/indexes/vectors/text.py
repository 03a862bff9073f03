"""The stored vectors that are nearest to a text's.

A text's vector lies far from every picture's, even from those that it describes. Its cosines differ
by little, so cells and codes tell less about it than about a picture, and far more keys are read.
"""

import numpy as np

from retrieval.indexes.query import Search
from retrieval.indexes.vectors.index import NearVectors, VectorIndex, hits_of
from retrieval.indexes.vectors.rows import VECTOR_KEYS
from retrieval.results import Hit
from retrieval.store.shortlist import nearest_keys

_TEXT_KEYS = VECTOR_KEYS._replace(entries_per_root=300)
_SHORTLIST = 2000  # beyond `top`
_FEEDBACK = 5  # of the best pictures, whose own neighbours are then looked up
_FEEDBACK_SHORTLIST = 500


def nearest_to_text(index: VectorIndex, search: Search, text: np.ndarray) -> list[Hit]:
    """The best `top` allowed images, best first, scored by their cosines with `text`."""
    connection, top = search.connection, search.options.top
    if not (space := index.space(connection)):
        return []
    # Keys describe how a picture differs from the mean picture. A probe has that mean taken off,
    # which would turn a text's towards whatever is least like the mean, so it is first added.
    probes = space.quantiser.probes((text + space.quantiser.mean)[None], space.first_cell)
    [nearest] = nearest_keys(connection, _TEXT_KEYS, probes, top + _SHORTLIST, search.allowed)
    ids, vectors = index.nearest(connection, nearest.ids, text, max(top, _FEEDBACK))
    if not len(ids):
        return []
    typical = NearVectors(index, search, vectors[:_FEEDBACK].mean(axis=0))
    ids = np.union1d(ids, typical.shortlist(_FEEDBACK_SHORTLIST))
    return hits_of(*index.nearest(connection, ids, text, top), text)
