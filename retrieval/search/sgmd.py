"""`--method sgmd`: the subgraph matching distance between region adjacency graphs."""

from retrieval.regions.sgmd import sgmd
from retrieval.results import Hit
from retrieval.search.graph_scan import rank_by
from retrieval.search.query import Search


def rank(search: Search) -> list[Hit]:
    return rank_by(sgmd, search)
