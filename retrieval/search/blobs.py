"""`--method blobs`: the Euclidean distance between histograms of blobs."""

from retrieval.regions.histograms import histogram_distance
from retrieval.results import Hit
from retrieval.search.graph_scan import rank_by
from retrieval.search.query import Search


def rank(search: Search) -> list[Hit]:
    return rank_by(histogram_distance, search)
