"""`--method tree`: the edit distance between containment trees."""

from retrieval.regions.tree_distance import tree_distance
from retrieval.results import Hit
from retrieval.search.graph_scan import rank_by
from retrieval.search.query import Search


def rank(search: Search) -> list[Hit]:
    return rank_by(tree_distance, search)
