"""`--method triangles`: where the query appears, with the evidence."""

from retrieval.features.views import View
from retrieval.indexes.query import Search
from retrieval.indexes.triangles.matching import Candidate, Matcher
from retrieval.indexes.triangles.query_view import new_matcher, query_view
from retrieval.indexes.triangles.reading import read_signatures
from retrieval.results import Findings, Hit, TooLittleDetail
from retrieval.search.passes import run_passes
from retrieval.search.second_stage import (
    SECOND_STAGE,
    Candidates,
    as_share,
    by_local_evidence,
    ranked,
)
from retrieval.settings import Relation
from retrieval.verification.verdicts import VERIFICATION, evidence_of, identity, require_detail

_MOST_CLOSEST = 3


def rank(search: Search) -> Findings:
    """The verified matches, best first, and then the unverified rest if `candidates` is set."""
    options, (query, own_id) = search.options, query_view(search)
    matcher, candidates = new_matcher(search, query, own_id), Candidates(search)
    if own_id is not None and (search.allowed is None or own_id in search.allowed):
        _match_itself(search, matcher, own_id)
    run_passes(matcher, candidates, search.query)
    hits = _verified(search, matcher)
    if options.candidates and len(hits) < options.top:
        hits += _unverified(matcher, candidates)[: options.top - len(hits)]
    if matcher.others:
        return Findings(hits)

    rest = [] if options.candidates else _unverified(matcher, candidates)
    closest = [
        hit for hit in rest[:_MOST_CLOSEST] if hit.score > as_share(SECOND_STAGE.standing_out)
    ]
    try:
        require_detail(query, matcher.calibration)
    except TooLittleDetail as outcome:
        if not matcher.matches:
            return Findings(hits, str(outcome), closest, is_too_plain=True)
        return Findings(hits, f"it matches only itself, and is {outcome}", closest)
    return Findings(hits, "it matches only itself" if matcher.matches else None, closest)


def _match_itself(search: Search, matcher: Matcher, own_id: int) -> None:
    """The same bytes need no verifying, however plain the picture."""
    query = matcher.query
    itself = View(query.points, (0, 0, search.query.width, search.query.height))
    relation = Relation.SAME if query.box == itself.box else Relation.INSIDE
    verdict = identity(query, matcher.calibration, relation)
    matcher.matches[own_id] = Candidate(own_id, itself, verdict)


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


def _unverified(matcher: Matcher, candidates: Candidates) -> list[Hit]:
    """The rest of the ranking, scoring from 0 to 1."""
    if matcher.is_traced:  # The passes had no need of look-alikes.
        likeliest = candidates.gather(matcher.constellation.points, matcher.votes, cheaply=True)
        unmatched = [id for id in likeliest if id not in matcher.matches]
        matcher.match_directly(matcher.sighting, unmatched[: SECOND_STAGE.matched_again])
        scores = candidates.scores(matcher)
    elif matcher.is_about_a_part:
        scores = by_local_evidence(matcher)
    elif matcher.others:
        best = max(matcher.others, key=lambda match: match.verdict.strength)
        scores = candidates.expanded(matcher, best.id)
    else:
        scores = candidates.scores(matcher)
    return [Hit(id, as_share(scores[id])) for id in ranked(scores) if id not in matcher.matches]
