"""A query as the region methods see it."""

import math
from dataclasses import dataclass

import numpy as np

from retrieval.errors import RetrievalError
from retrieval.indexes.query import Search
from retrieval.indexes.regions.reading import read_graphs
from retrieval.regions.graph import describe_regions
from retrieval.regions.groups import WHOLE, Bounds, members, placed, subgraph, surroundings


@dataclass(frozen=True)
class QueryGraph:
    """The regions of the query, or the group of them that `--region` picks."""

    regions: np.ndarray
    features: np.ndarray
    numbers: np.ndarray
    """What each region was numbered before the group was picked."""
    summary: np.ndarray


def query_graph(search: Search) -> QueryGraph:
    """The query's regions: read if it is a stored image, and otherwise segmented."""
    query = search.query
    x, y, width, height = query.box
    bounds = (
        x / query.width,
        y / query.height,
        (x + width) / query.width,
        (y + height) / query.height,
    )

    if query.picture is None:
        stored = read_graphs(search.connection, np.array([query.image_id]))
        if not len(stored.ids):
            raise RetrievalError(f"image {query.image_id} has labelled objects but no regions")
        regions, features, summary = stored.stack.regions, stored.features, stored.summaries
    else:
        part = surroundings(bounds)
        graph = describe_regions(_cut(query.picture.pixels, part), search.recipe.blob_vocabulary)
        regions, features, summary = graph.regions, graph.features, graph.summary
        if part != WHOLE:
            regions = placed(regions, part)

    numbers = members(regions, bounds)
    return QueryGraph(subgraph(regions, numbers), features[numbers], numbers, summary)


def _cut(pixels: np.ndarray, part: Bounds) -> np.ndarray:
    height, width = pixels.shape[:2]
    left, top, right, bottom = part
    rows = slice(int(top * height), math.ceil(bottom * height))
    return pixels[rows, int(left * width) : math.ceil(right * width)]
