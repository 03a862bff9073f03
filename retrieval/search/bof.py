"""`--method bof`: the cosine between tf-idf bags of features."""

from threading import Lock

import numpy as np

from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.unverified import listed, query_points
from retrieval.store.words import read_words
from retrieval.triangles.bags import InvertedFile


def rank(search: Search) -> list[Hit]:
    labels, _ = search.index.vocabulary.nearest(query_points(search).descriptors)
    scores = _inverted_file(search).cosines(labels)
    if search.allowed is not None:
        scores.values[~np.isin(scores.ids, search.allowed)] = 0
    return listed(scores, search)


def _inverted_file(search: Search) -> InvertedFile:
    """Built once for a batch of queries, from every image, so that a filter changes no score."""
    key = ("inverted file", search.index.generation)
    with search.cache.setdefault("inverted file lock", Lock()):
        if key not in search.cache:
            words = search.index.vocabulary.size
            search.cache[key] = InvertedFile(read_words(search.connection), words)
        return search.cache[key]
