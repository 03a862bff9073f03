"""`--method triangles`: where the query appears, with the evidence."""

from dataclasses import replace
from itertools import islice

from retrieval.features.extractors import extractor_of
from retrieval.features.panels import triangle_budget
from retrieval.features.views import View
from retrieval.indexes.query import Search
from retrieval.indexes.triangles.matching import Candidate, Matcher
from retrieval.indexes.triangles.query_view import new_matcher, query_view
from retrieval.indexes.triangles.reading import read_signatures
from retrieval.pixels.settling import LINED_UP
from retrieval.results import Findings, Hit, TooLittleDetail
from retrieval.search.checking import Checker, is_plain
from retrieval.search.passes import run_passes
from retrieval.search.second_stage import (
    SECOND_STAGE,
    Candidates,
    Scores,
    as_share,
    by_local_evidence,
    leaders,
    ranked,
)
from retrieval.settings import Relation
from retrieval.verification.areas import with_areas
from retrieval.verification.verdicts import VERIFICATION, evidence_of, identity, require_detail

_MOST_CLOSEST = 3


def rank(search: Search) -> Findings:
    """The verified matches, best first, and then the unverified rest if `candidates` is set."""
    options, (query, own_id) = search.options, query_view(search)
    matcher, candidates = new_matcher(search, query, own_id), Candidates(search)
    if own_id is not None and (search.allowed is None or own_id in search.allowed):
        _match_itself(search, matcher, own_id)
    run_passes(matcher, candidates, search.query)
    checker = Checker(search.connection, search.query)
    hits = _verified(search, matcher, checker)
    copies = [] if matcher.others else _copies(search, query, matcher, candidates, checker)
    hits = (hits + [hit for hit in copies if _is_wanted(search, hit)])[: options.top]
    if options.candidates and len(hits) < options.top:
        copied = {hit.id for hit in copies}
        rest = [hit for hit in _unverified(matcher, candidates) if hit.id not in copied]
        hits += rest[: options.top - len(hits)]
    if copies or matcher.others:
        return Findings(hits)

    closest = [] if options.candidates else _closest(matcher, candidates)
    try:
        require_detail(query, matcher.calibration)
    except TooLittleDetail as outcome:
        if not matcher.matches or options.region:  # That a box lies in its own picture is no news.
            others = [hit for hit in hits if hit.id != own_id or not hit.match]
            return Findings(others, str(outcome), closest, is_too_plain=True)
        return Findings(hits, f"it matches only itself, and is {outcome}", closest)
    return Findings(hits, "it matches only itself" if matcher.matches else None, closest)


def _match_itself(search: Search, matcher: Matcher, own_id: int) -> None:
    """The same bytes need no verifying, however plain the picture."""
    query = matcher.query
    itself = View(query.points, (0, 0, search.query.width, search.query.height))
    relation = Relation.SAME if query.box == itself.box else Relation.INSIDE
    verdict = identity(query, matcher.calibration, relation)
    matcher.matches[own_id] = Candidate(own_id, itself, verdict)


def _verified(search: Search, matcher: Matcher, checker: Checker) -> list[Hit]:
    """The best matches, with their evidence. One that the pixels refute leaves the matcher."""
    options, settings = search.options, search.recipe.settings
    scores = _scores(matcher)
    hits, seen = [], matcher.constellation
    for id in ranked(scores):
        match = matcher.matches[id]
        verdict = with_areas(
            match.verdict, matcher.query, match.image, seen.vocabulary, extractor_of(settings)
        )
        evidence = evidence_of(verdict, matcher.query, match.image, 0)
        if id == matcher.own_id:
            evidence = replace(evidence, agreement=1.0)
        elif options.relations and not {evidence.relation, *LINED_UP} & {*options.relations}:
            continue
        elif settled := checker.settled(id, match.image, evidence, not options.relations):
            evidence = settled
        else:
            del matcher.matches[id]
            continue
        least = VERIFICATION.threshold if evidence.relation in LINED_UP else 0
        if _is_wanted(search, hit := Hit(id, round(max(scores[id], least), 3), evidence)):
            hits.append(hit)
        if len(hits) == options.top:
            break
    stored = read_signatures(search.connection, [hit.id for hit in hits]) if hits else {}

    def with_sim(hit: Hit) -> Hit:
        assert hit.evidence
        sim = seen.similarity(
            stored[hit.id], triangle_budget(seen.points, settings), options.tolerances
        )
        return replace(hit, evidence=replace(hit.evidence, sim=round(sim, 4)))

    return sorted(map(with_sim, hits), key=lambda hit: -hit.score)


def _copies(
    search: Search, query: View, matcher: Matcher, candidates: Candidates, checker: Checker
) -> list[Hit]:
    """Where keypoints have found nothing, the look-alikes that pixels show to be copies."""
    scores = _of_others(candidates.scores(matcher), matcher)
    copies = checker.copies_among(scores, is_plain(query, matcher.calibration))
    return [
        Hit(id, VERIFICATION.threshold, found.evidence)
        for id, _, found in islice(copies, search.options.top)
    ]


def _is_wanted(search: Search, hit: Hit) -> bool:
    assert hit.evidence
    return not search.options.relations or hit.evidence.relation in search.options.relations


def _scores(matcher: Matcher) -> dict[int, float]:
    """Whole matches score their strength, from the threshold up, and shared parts from 1 to there.

    So a watermark never outranks a source. Among shared parts, the points that many of them have
    in common count for less.
    """
    sharers, threshold = matcher.sharers, VERIFICATION.threshold
    scores = {}
    for id, match in matcher.matches.items():
        verdict = match.verdict
        if verdict.is_whole:
            scores[id] = max(verdict.strength, threshold)
        else:
            strength = verdict.own_strength(sharers)
            scores[id] = 1 + (threshold - 1) * strength / (strength + threshold)
    return scores


def _unverified(matcher: Matcher, candidates: Candidates) -> list[Hit]:
    """The rest of the ranking, scoring from 0 to 1."""
    if source := matcher.source:  # The passes had little need of look-alikes.
        candidates.adopt(source.id)
        likeliest = candidates.gather(matcher.constellation.points, matcher.votes)
        count = SECOND_STAGE.matched_again if matcher.is_traced else candidates.depth
        unmatched = [id for id in likeliest if id not in matcher.matches][:count]
        untried = [id for id in unmatched if id not in matcher.direct]
        matcher.match_directly(matcher.sighting, untried)
    if matcher.is_traced:
        scores = candidates.scores(matcher)
    elif matcher.is_about_a_part:
        scores = by_local_evidence(matcher) | candidates.standing_out(matcher)
    elif matcher.others:
        best = max(matcher.others, key=lambda match: match.verdict.strength)
        scores = candidates.expanded(matcher, best.id)
    else:
        scores = candidates.scores(matcher)
        if likely := leaders(_of_others(scores, matcher)):
            scores = candidates.expanded(matcher, likely[0])
    return [Hit(id, as_share(scores[id])) for id in ranked(scores) if id not in matcher.matches]


def _closest(matcher: Matcher, candidates: Candidates) -> list[Hit]:
    """The unverified images that are clearly ahead of the rest."""
    scores = _of_others(candidates.scores(matcher), matcher)
    return [Hit(id, as_share(scores[id])) for id in leaders(scores)[:_MOST_CLOSEST]]


def _of_others(scores: Scores, matcher: Matcher) -> Scores:
    """Without the query's own image."""
    return {id: score for id, score in scores.items() if id != matcher.own_id}
