"""`--method psr`: SIM over polygons.

Polygons are not stored. Pictures that share one share triplets of labels too, so the triangle
index makes a shortlist, and its images' polygons are made from their stored keypoints.
"""

from collections.abc import Iterator

import numpy as np

from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.tsr1d import label_similarities
from retrieval.search.unverified import listed, query_figure, query_points, tolerances_of
from retrieval.settings import Selection
from retrieval.store.signatures import read_views
from retrieval.triangles.figures import Figure
from retrieval.triangles.polygons import polygon_similarity, require_room, sign_polygons
from retrieval.triangles.scoring import Scores
from retrieval.workers import chunks

SHORTLIST = 200
_MOST_REMEMBERED = 10_000_000  # polygons, from one query of a batch to the next


def rank(search: Search) -> list[Hit]:
    options, words = search.options, search.index.vocabulary.size
    require_room(words, options.degree)
    points = query_points(search)
    ours = sign_polygons(query_figure(search, points, options.degree), words)
    triplets = label_similarities(search, query_figure(search, points))
    ids = list(triplets.best(max(SHORTLIST, options.top)))
    sims = [
        polygon_similarity(ours, theirs, tolerances_of(search))
        for theirs in _stored_polygons(search, ids)
    ]
    return listed(Scores(np.array(ids), np.array(sims)), search)


def _stored_polygons(search: Search, ids: list[int]) -> Iterator[np.ndarray]:
    settings, vocabulary = search.index.settings, search.index.vocabulary
    selection, degree = Selection.parse(settings.selection), search.options.degree
    known = search.cache.setdefault(("polygons", search.index.generation), {})
    for chunk in chunks(ids, SHORTLIST):
        views = read_views(search.connection, [id for id in chunk if id not in known])
        for id in chunk:
            if id not in views:
                yield known[id]
                continue
            figure = Figure.of(views[id].points, vocabulary, selection, settings.triangles, degree)
            yield (polygons := sign_polygons(figure, vocabulary.size))
            if len(known) * max(len(polygons), settings.triangles) < _MOST_REMEMBERED:
                known[id] = polygons
