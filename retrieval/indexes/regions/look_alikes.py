"""Candidates by the regions' summaries: pictures of a like palette or a like layout of edges."""

import numpy as np

from retrieval.indexes.index import LookAlikes
from retrieval.indexes.query import Search, cut_out
from retrieval.indexes.regions.reading import REGION_KEYS, read_summaries
from retrieval.regions.keys import picture_probes
from retrieval.regions.segmentation import thumbnail
from retrieval.regions.similarity import palette_similarity, summary_similarity
from retrieval.regions.summary import summarise
from retrieval.store.shortlist import nearest_keys

# Each is half the inverse of its score's spread, so that together they count as one index.
_SUMMARY, _PALETTE = 15, 2


class NearSummaries(LookAlikes):
    def __init__(self, search: Search, summary: np.ndarray) -> None:
        self.search, self.summary = search, summary
        self.vocabulary = search.recipe.blob_vocabulary

    @classmethod
    def of(cls, search: Search) -> "NearSummaries | None":
        """None for a box in a stored image, since only whole pictures have a stored summary."""
        query = search.query
        if query.picture:
            return cls(search, summarise(thumbnail(cut_out(query.picture, query.box)[0])))
        _, stored = read_summaries(search.connection, np.array([query.image_id]))
        return cls(search, stored) if len(stored) and not query.crop else None

    def shortlist(self, count: int) -> np.ndarray:
        search, probes = self.search, picture_probes(self.summary, self.vocabulary)
        found = nearest_keys(search.connection, REGION_KEYS, probes, count, search.allowed)
        return np.concatenate([nearest.ids for nearest in found])

    def likeness(self, ids: np.ndarray) -> np.ndarray:
        found, summaries = read_summaries(self.search.connection, ids)
        scores = _SUMMARY * summary_similarity(self.summary, summaries, self.vocabulary)
        scores += _PALETTE * palette_similarity(self.summary, summaries, self.vocabulary)
        return self.spread_over(ids, found, scores)
