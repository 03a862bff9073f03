"""A query as the methods that use keypoints see it."""

from retrieval.features.extractors import extractor_of
from retrieval.features.views import View
from retrieval.indexes.query import Search, view_of
from retrieval.indexes.triangles.reading import read_views
from retrieval.store.images import ids_of


def query_view(search: Search) -> tuple[View, int | None]:
    """The query's keypoints, and its id if the collection holds that very file."""
    extractor_of(search.recipe.settings)  # Stored keypoints of an unknown version mean nothing.
    query, own_id = search.query, search.query.image_id
    if query.hash:
        own_id = ids_of(search.connection, [query.hash]).get(query.hash)
    if query.picture and (own_id is None or query.crop):
        return view_of(query.picture, query.crop, search.recipe.settings), own_id
    assert own_id is not None
    return read_views(search.connection, [own_id])[own_id].within(query.box), own_id
