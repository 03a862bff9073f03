"""`--method similar`: what looks like the query, by everything that the collection has."""

from retrieval.indexes.query import Search
from retrieval.indexes.triangles.query_view import new_matcher, query_view
from retrieval.results import Hit
from retrieval.search.second_stage import SECOND_STAGE, Candidates, Scores, as_share, ranked
from retrieval.settings import Strategy


def rank(search: Search) -> list[Hit]:
    """The second stage's ranking, with nothing verified."""
    (query, own_id), candidates = query_view(search), Candidates(search)
    scores: Scores
    if "vlad" in search.recipe.indexes and search.recipe.settings.selection == Strategy.BEST:
        matcher = new_matcher(search, query)
        matcher.vote()
        likeliest = candidates.gather(query.points, matcher.votes)
        matcher.match_directly(matcher.sighting, likeliest[: SECOND_STAGE.matched])
        others = {id: score for id, score in matcher.direct.items() if id != own_id}
        if others and others[best := ranked(others)[0]] >= SECOND_STAGE.direct_proof:
            scores = candidates.expanded(matcher, best)
        else:
            scores = candidates.scores(matcher)
    else:
        candidates.gather(query.points, {})
        scores = candidates.likeness
    return [Hit(id, as_share(scores[id])) for id in ranked(scores)[: search.options.top]]
