"""`--method bof`: the cosine between tf-idf bags of features."""

import numpy as np

from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.unverified import listed, query_points
from retrieval.store.words import read_words
from retrieval.triangles.bags import InvertedFile


def rank(search: Search) -> list[Hit]:
    labels, _ = search.index.vocabulary.nearest(query_points(search).descriptors)
    # From every image, so that a filter changes no score.
    words = search.index.vocabulary.size
    bags = search.once("bags", lambda: InvertedFile(read_words(search.connection), words))
    scores = bags.cosines(labels)
    if search.allowed is not None:
        scores.values[~np.isin(scores.ids, search.allowed)] = 0
    return listed(scores, search)
