"""`--method triangles`: where the query appears, with the evidence."""

import numpy as np

from retrieval.features.extractors import extractor_of
from retrieval.features.view_synthesis import is_pattern, synthesised_views
from retrieval.features.views import View
from retrieval.indexes.query import Search, cut_out
from retrieval.indexes.triangles.expansion import expand_query
from retrieval.indexes.triangles.matching import Candidate, Matcher
from retrieval.indexes.triangles.probing import Allowed, Prober
from retrieval.indexes.triangles.query_view import query_view
from retrieval.indexes.triangles.reading import read_signatures
from retrieval.results import Hit, TooLittleDetail
from retrieval.settings import Relation
from retrieval.triangles.indexing import Constellation
from retrieval.verification.verdicts import VERIFICATION, evidence_of, identity, require_detail

_SPARE_MATCHES = 10  # verified beyond `top`, since votes and strengths do not rank quite alike


def rank(search: Search) -> list[Hit]:
    """The verified matches, best first, and then the unverified rest if `candidates` is set.

    Raises TooLittleDetail if nothing matched and nothing could have.
    """
    query, own_id = query_view(search)
    matcher = _new_matcher(search, query, own_id)
    _run_passes(search, matcher)
    hits = _verified(search, matcher)
    if search.options.candidates:
        hits += _unverified(matcher)[: search.options.top - len(hits)]
    if not matcher.matches:
        try:
            require_detail(query, matcher.calibration)
        except TooLittleDetail as outcome:
            outcome.candidates = hits
            raise
    return hits


def _new_matcher(search: Search, query: View, own_id: int | None) -> Matcher:
    """A matcher that has found nothing yet but the query's own image."""
    options, settings = search.options, search.recipe.settings
    calibration = extractor_of(settings).calibration
    constellation = Constellation(query.points, search.recipe.vocabulary, calibration)
    allowed = search.once(
        "allowed", lambda: Allowed.read(search.connection, settings, search.allowed)
    )
    prober = Prober(search.connection, settings, options.tolerances, allowed)
    matcher = Matcher(prober, query, constellation, options.top + _SPARE_MATCHES, options.relations)
    if own_id is not None and (search.allowed is None or own_id in search.allowed):
        # The same bytes need no verifying, however plain the picture.
        itself = View(query.points, (0, 0, search.query.width, search.query.height))
        relation = Relation.SAME if query.box == itself.box else Relation.INSIDE
        matcher.matches[own_id] = Candidate(itself, identity(query, calibration, relation))
    return matcher


def _run_passes(search: Search, matcher: Matcher) -> None:
    """The probe passes, cheapest first. Each later one does nothing unless it is needed."""
    matcher.first_pass()
    matcher.wide_pass()
    picture, query = search.query.picture, matcher.query
    if picture and not matcher.is_settled and not is_pattern(query.points):
        for view in synthesised_views(*cut_out(picture, query.box), search.recipe.settings):
            matcher.synthesis_pass(view)
            if matcher.is_settled:
                break
    expand_query(matcher)


def _verified(search: Search, matcher: Matcher) -> list[Hit]:
    """The best matches, with their evidence."""
    options, settings = search.options, search.recipe.settings
    scores = _scores(matcher)
    best = sorted(scores, key=lambda id: (-scores[id], id))[: options.top]
    stored = read_signatures(search.connection, best) if best else {}
    hits = []
    for id in best:
        match = matcher.matches[id]
        sim = matcher.constellation.similarity(stored[id], settings.triangles, options.tolerances)
        evidence = evidence_of(match.verdict, matcher.query, match.image, sim)
        hits.append(Hit(id, round(scores[id], 3), evidence))
    return hits


def _scores(matcher: Matcher) -> dict[int, float]:
    """Whole matches score their strength, from the threshold up, and shared parts from 1 to there.

    So a watermark never outranks a source. Among shared parts, the points that many of them have
    in common count for less.
    """
    sharers, threshold = matcher.sharers, VERIFICATION.threshold
    scores = {}
    for id, match in matcher.matches.items():
        verdict = match.verdict
        if matcher.relations and verdict.relation not in matcher.relations:
            continue
        if verdict.is_whole:
            scores[id] = max(verdict.strength, threshold)
        else:
            strength = verdict.own_strength(sharers)
            scores[id] = 1 + (threshold - 1) * strength / (strength + threshold)
    return scores


def _unverified(matcher: Matcher) -> list[Hit]:
    """The rest of the ranking, scoring below 1."""
    threshold = VERIFICATION.threshold
    promise = {
        id: matcher.misses.get(id, 0) + np.log1p(matcher.votes.get(id, 0))
        for id in (matcher.votes.keys() | matcher.misses.keys()) - matcher.matches.keys()
    }
    ranked = sorted(promise, key=lambda id: (-promise[id], id))
    return [Hit(id, round(float(promise[id] / (promise[id] + threshold)), 4)) for id in ranked]
