"""`--method tsr1d`: SIM over labels alone, where every pair of triangles scores 1."""

import numpy as np

from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.unverified import listed, query_figure, same_label_hits
from retrieval.triangles.figures import Figure
from retrieval.triangles.scoring import Scores, shared_keys


def rank(search: Search) -> list[Hit]:
    return listed(label_similarities(search, query_figure(search)), search)


def label_similarities(search: Search, figure: Figure) -> Scores:
    signatures = figure.signatures()
    hits, k1 = same_label_hits(search, signatures)
    return shared_keys(hits["image_id"], k1, *np.unique(signatures["k1"], return_counts=True))
