"""The bag of blobs: a picture as the number of its regions with each label."""

import numpy as np

from retrieval.compiled import kernel
from retrieval.regions.graph import GraphStack


def histogram_distance(query: np.ndarray, graphs: GraphStack) -> np.ndarray:
    """The Euclidean distance from a REGION array's blob counts to those of each graph."""
    return np.sqrt(_squared_distances(query, graphs.regions, graphs.starts))


@kernel
def _squared_distances(query: np.ndarray, regions: np.ndarray, starts: np.ndarray) -> np.ndarray:
    distances = np.empty(len(starts) - 1)
    own = _dot(query, query)
    for index in range(len(distances)):
        graph = regions[starts[index] : starts[index + 1]]
        distances[index] = own + _dot(graph, graph) - 2 * _dot(query, graph)
    return distances


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> int:
    """The dot product of two histograms is the number of pairs of regions with the same blob."""
    pairs = 0
    for i in range(len(a)):
        for j in range(len(b)):
            pairs += a[i].blob == b[j].blob
    return pairs
