"""`--method similar`: what looks like the query, by everything that the collection has."""

from dataclasses import replace

import numpy as np

from retrieval.indexes.index import LookAlikes
from retrieval.indexes.query import Search
from retrieval.indexes.registry import index_named
from retrieval.indexes.triangles.query_view import new_matcher, query_view
from retrieval.indexes.vectors.models import model_offers
from retrieval.results import Hit
from retrieval.search.second_stage import SECOND_STAGE, Candidates, Scores, as_share, ranked
from retrieval.settings import Strategy

# Keypoints and colours say little about what kind of thing a picture shows. Beside a model, they
# keep this share of their weight.
_SHARE_BESIDE_A_MODEL = 0.15

_GRAPHS = 40  # candidates beyond `top` whose region graphs are matched
# About the inverse of how the scores of whole graphs spread, and of those of a box's group.
_GRAPH_WEIGHT, _GROUP_WEIGHT = 30, 8


def rank(search: Search) -> list[Hit]:
    """The second stage's ranking, with nothing verified."""
    (query, own_id), candidates = query_view(search), Candidates(search)
    scores: Scores
    proved: set[int] = set()
    if "vlad" in search.recipe.indexes and search.recipe.settings.selection == Strategy.BEST:
        matcher = new_matcher(search, query, own_id)
        matcher.vote()
        likeliest = candidates.gather(query.points, matcher.votes)
        matcher.match_directly(matcher.sighting, likeliest[: candidates.depth])
        proved = {id for id, score in matcher.direct.items() if score >= SECOND_STAGE.direct_proof}
        others = {id: score for id, score in matcher.direct.items() if id != own_id}
        if others and (best := ranked(others)[0]) in proved:
            scores = candidates.expanded(matcher, best)
        else:
            scores = candidates.scores(matcher)
    else:
        candidates.gather(query.points, {})
        scores = candidates.likeness
    if not scores and "regions" in search.recipe.indexes:  # A plain box has no keypoints.
        return index_named("regions").rank(search)
    if scores and (offers := model_offers(search, query.points)):
        scores = _led_by_models(offers, scores, proved)
    elif scores and "regions" in search.recipe.indexes:
        return _with_region_graphs(search, scores)
    return [Hit(id, as_share(scores[id])) for id in ranked(scores)[: search.options.top]]


def _with_region_graphs(search: Search, scores: Scores) -> list[Hit]:
    """The best candidates, raised by their score under `--method regions`, with its pairs."""
    options = search.options
    best = np.sort(ranked(scores)[: options.top + _GRAPHS])
    among_them = replace(search, allowed=best, options=replace(options, top=len(best)))
    graphs = {hit.id: hit for hit in index_named("regions").rank(among_them)}
    weight = _GROUP_WEIGHT if options.region else _GRAPH_WEIGHT
    least = min((hit.score for hit in graphs.values()), default=0)
    hits = [graphs.get(id, Hit(id, least)) for id in best.tolist()]
    hits = [
        replace(hit, score=as_share(scores[hit.id] + weight * (hit.score - least))) for hit in hits
    ]
    return sorted(hits, key=lambda hit: -hit.score)[: options.top]


def _led_by_models(offers: list[LookAlikes], scores: Scores, proved: set[int]) -> Scores:
    """The scores with the models in the lead, but after the images that are `proved` to match.

    To a model, a small crop looks less like its source than like other things of its kind.
    """
    ids = sorted(scores)
    likeness = sum(offer.likeness(np.array(ids)) for offer in offers)
    whole = np.array([scores[id] for id in ids])
    led = likeness + _SHARE_BESIDE_A_MODEL * (whole - likeness)
    first = led.max() + _SHARE_BESIDE_A_MODEL * (whole - whole.min())
    return dict(zip(ids, np.where([id in proved for id in ids], first, led).tolist(), strict=True))
