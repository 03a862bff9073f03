"""Exact ranking by a distance between graphs, which the paper's three methods share."""

from collections.abc import Callable
from threading import Lock

import numpy as np

from retrieval.regions.graph import GraphStack
from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.query_graph import query_graph
from retrieval.store.region_graphs import read_stack

Distance = Callable[[np.ndarray, GraphStack], np.ndarray]


def rank_by(distance: Distance, search: Search) -> list[Hit]:
    """Compare the query with every allowed image. The score is the distance, negated."""
    ids, graphs = _all_graphs(search)
    distances = distance(query_graph(search).regions, graphs)
    nearest = np.argsort(distances, kind="stable")[: search.options.top]
    return [Hit(int(ids[graph]), 0 - round(float(distances[graph]), 6)) for graph in nearest]


def _all_graphs(search: Search) -> tuple[np.ndarray, GraphStack]:
    """Read once for a batch of queries, or again if the blobs are retrained meanwhile."""
    key = ("region graphs", search.index.generation)
    with search.cache.setdefault("region graphs lock", Lock()):
        if key not in search.cache:
            search.cache[key] = read_stack(search.connection, search.allowed)
        return search.cache[key]
