"""The region paper's methods, which rank every image by a distance between graphs."""

from collections.abc import Callable

import numpy as np

from retrieval.indexes.query import Search
from retrieval.indexes.regions.query_graph import query_graph
from retrieval.indexes.regions.reading import read_stack
from retrieval.papers.histograms import histogram_distance
from retrieval.papers.sgmd import sgmd
from retrieval.papers.tree_distance import tree_distance
from retrieval.regions.graph import GraphStack
from retrieval.results import Hit

Distance = Callable[[np.ndarray, GraphStack], np.ndarray]


def rank_sgmd(search: Search) -> list[Hit]:
    """`--method sgmd`: the subgraph matching distance between region adjacency graphs."""
    return _rank_by(sgmd, search)


def rank_tree(search: Search) -> list[Hit]:
    """`--method tree`: the edit distance between containment trees."""
    return _rank_by(tree_distance, search)


def rank_blobs(search: Search) -> list[Hit]:
    """`--method blobs`: the Euclidean distance between histograms of blobs."""
    return _rank_by(histogram_distance, search)


def _rank_by(distance: Distance, search: Search) -> list[Hit]:
    """Compare the query with every allowed image. The score is the distance, negated."""
    ids, graphs = search.once("graphs", lambda: read_stack(search.connection, search.allowed))
    distances = distance(query_graph(search).regions, graphs)
    nearest = np.argsort(distances, kind="stable")[: search.options.top]
    return [Hit(int(ids[graph]), 0 - round(float(distances[graph]), 6)) for graph in nearest]
