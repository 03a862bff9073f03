"""A query as the methods that use keypoints see it."""

from retrieval.features.extractors import extractor_of
from retrieval.features.views import View
from retrieval.indexes.query import Search, view_of
from retrieval.indexes.triangles.matching import Matcher
from retrieval.indexes.triangles.probing import Allowed, Prober
from retrieval.indexes.triangles.reading import read_views
from retrieval.store.images import ids_of
from retrieval.triangles.indexing import Constellation

_SPARE_MATCHES = 10  # verified beyond `top`, since votes and strengths do not rank quite alike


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


def new_matcher(search: Search, query: View, own_id: int | None) -> Matcher:
    """A matcher that has found nothing yet."""
    options, settings, ids = search.options, search.recipe.settings, search.allowed
    seen = Constellation(query.points, search.recipe.vocabulary, extractor_of(settings).calibration)
    allowed = None if ids is None else search.once("allowed", lambda: Allowed(ids))
    prober = Prober(search.connection, settings, options.tolerances, allowed)
    return Matcher(prober, query, seen, options.top + _SPARE_MATCHES, options.relations, own_id)
