"""The index of region graphs."""

from collections.abc import Mapping
from typing import Any

from psycopg import Connection

from retrieval.features.keypoints import Points
from retrieval.indexes.index import Index, LookAlikes, Subject
from retrieval.indexes.query import Search
from retrieval.indexes.regions.look_alikes import NearSummaries
from retrieval.indexes.regions.writing import write_blobs, write_regions
from retrieval.regions.graph import RegionGraph, describe_regions
from retrieval.results import Hit
from retrieval.store.recipe import Recipe

RegionRows = tuple[int, int, RegionGraph]
"""The picture's width and height, and its graph."""


class Regions(Index[RegionRows]):
    name = "regions"
    tables = ("region_graphs", "regions", "region_edges", "region_keys")

    def set_up(self, connection: Connection, recipe: Recipe, **options: Any) -> dict[str, Any]:
        write_blobs(connection, recipe.blob_vocabulary)
        return {}

    def describe(self, subject: Subject, recipe: Recipe) -> RegionRows:
        graph = describe_regions(subject.pixels, recipe.blob_vocabulary)
        return subject.width, subject.height, graph

    def write(self, connection: Connection, images: Mapping[int, RegionRows]) -> None:
        write_regions(connection, [(id, *rows) for id, rows in images.items()])

    def look_alikes(self, search: Search, points: Points) -> LookAlikes | None:
        return NearSummaries.of(search)

    def rank(self, search: Search) -> list[Hit]:
        from retrieval.indexes.regions.ranking import rank

        return rank(search)


REGIONS = Regions()
