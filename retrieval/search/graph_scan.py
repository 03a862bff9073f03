"""Exact ranking by a distance between graphs, which the paper's three methods share."""

from collections.abc import Callable

import numpy as np

from retrieval.regions.graph import GraphStack
from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.query_graph import query_graph
from retrieval.store.region_graphs import read_stack

Distance = Callable[[np.ndarray, GraphStack], np.ndarray]


def rank_by(distance: Distance, search: Search) -> list[Hit]:
    """Compare the query with every allowed image. The score is the distance, negated."""
    ids, graphs = search.once("graphs", lambda: read_stack(search.connection, search.allowed))
    distances = distance(query_graph(search).regions, graphs)
    nearest = np.argsort(distances, kind="stable")[: search.options.top]
    return [Hit(int(ids[graph]), 0 - round(float(distances[graph]), 6)) for graph in nearest]
