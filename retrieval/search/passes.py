"""The passes of a verified search, cheapest first. Each later one runs only if it is needed."""

from typing import NamedTuple, Protocol

import numpy as np

from retrieval.features.keypoints import Points
from retrieval.features.view_synthesis import (
    SYNTHESIS,
    is_pattern,
    negative_view,
    small_views,
    squeezed_view,
    synthesised_views,
)
from retrieval.indexes.query import Query, cut_out
from retrieval.indexes.triangles.expansion import expand_query
from retrieval.indexes.triangles.matching import PASSES, Candidate, Matcher, Sighting
from retrieval.search.second_stage import SECOND_STAGE, Scores, by_local_evidence, ranked
from retrieval.verification.areas import unmatched_panels
from retrieval.verification.pose import among, stretch_of
from retrieval.verification.verdicts import VERIFICATION


class RectificationOptions(NamedTuple):
    """When the query is described once more, with the stretch of its best alignment undone."""

    least_stretch: float = 1.3
    """Descriptors bear less than this well enough."""
    most_stretch: float = 3.0
    """More than this is taken for a fit that has broken down."""
    least_strength: float = 0.4
    """An alignment that is no match needs this share of a match's strength."""


RECTIFICATION = RectificationOptions()


class CandidateSource(Protocol):
    """Where the images to match directly come from. `Candidates` is a collection's."""

    def adopt(self, source_id: int) -> None: ...

    @property
    def depth(self) -> int: ...

    def gather(
        self, points: Points, votes: Scores, cheaply: bool = False, shown: Query | None = None
    ) -> list[int]: ...

    def scores(self, matcher: Matcher) -> Scores: ...


def run_passes(matcher: Matcher, candidates: CandidateSource, query: Query) -> None:
    """Fill in the matcher's matches."""
    matcher.first_pass()
    matcher.wide_pass()
    if not matcher.is_traced:
        _look_alike_pass(matcher, candidates)
        _panel_pass(matcher, candidates, query)
        if not matcher.others or matcher.query.is_page:
            _negative_pass(matcher, candidates, query)
        if query.picture and not is_pattern(matcher.constellation.points):
            pixels, to_query = cut_out(query.picture, query.box)
            if matcher.own_id is None or not matcher.others:  # A stored picture hides no source.
                _synthesis_passes(matcher, candidates, pixels, to_query)
            if stretched := stretched_match(matcher):
                rectify(matcher, stretched, pixels, to_query)
    if matcher.shares_only_parts or len(matcher.matches) > PASSES.crowd:
        expand_query(matcher)
    if matcher.is_about_a_part and len(matcher.matches) < matcher.wanted:
        _part_pass(matcher)


def _look_alike_pass(matcher: Matcher, candidates: CandidateSource) -> None:
    """Once a source is known, only its other copies are left to find, and those stand out."""
    if source := matcher.source:
        candidates.adopt(source.id)
    likeliest = candidates.gather(matcher.constellation.points, matcher.votes, cheaply=bool(source))
    count = SECOND_STAGE.matched_again if source else candidates.depth
    _direct_pass(matcher, matcher.sighting, likeliest, count)


def _direct_pass(matcher: Matcher, sighting: Sighting, ids: list[int], count: int) -> None:
    matcher.direct_pass(sighting, [id for id in ids if id not in matcher.matches][:count])


def _panel_pass(matcher: Matcher, candidates: CandidateSource, query: Query) -> None:
    """Match each unmatched panel of a page with its own look-alikes, which are not the page's."""
    seen = matcher.constellation
    for rows in unmatched_panels(seen.points, [match.verdict for match in matcher.others]):
        panel = seen.of(rows)
        shown = query.around(panel.points.frames[:, :2]) if _is_unknown(matcher) else None
        likeliest = candidates.gather(panel.points, {}, cheaply=True, shown=shown)
        _direct_pass(matcher, Sighting(panel, rows), likeliest, SECOND_STAGE.matched_again)


def _part_pass(matcher: Matcher) -> None:
    """Match only the part that recurs, whose few pairs the rest of the query would drown."""
    seen, rows = matcher.sighting
    paired = matcher.query.places[matcher.sharers > 0]
    rows = rows[among(paired, seen.points.frames[:, :2])]
    likeliest = ranked(by_local_evidence(matcher))
    _direct_pass(matcher, Sighting(seen.of(rows), rows), likeliest, SECOND_STAGE.matched)


def _negative_pass(matcher: Matcher, candidates: CandidateSource, query: Query) -> None:
    before, matches = matcher.query, len(matcher.matches)
    view = negative_view(matcher.constellation.points, matcher.prober.settings)
    sighting = matcher.synthesis_pass(view)
    if len(matcher.matches) == matches:
        points = sighting.constellation.points
        shown = query.negative() if _is_unknown(matcher) else None
        likeliest = candidates.gather(points, matcher.votes, cheaply=True, shown=shown)
        _direct_pass(matcher, sighting, likeliest, SECOND_STAGE.matched_again)
    matcher.forget_unless_matched(before)


def _is_unknown(matcher: Matcher) -> bool:
    """Whether no stored vector can stand for the query, so that a model has to run anyway."""
    return matcher.own_id is None and not matcher.others


def _synthesis_passes(
    matcher: Matcher, candidates: CandidateSource, pixels: np.ndarray, to_query: np.ndarray
) -> None:
    """Squeezing and reducing undo edits of a whole picture, so any match makes them needless."""
    for make, is_done in (
        (synthesised_views, lambda: matcher.is_settled),
        (small_views, lambda: bool(matcher.others)),
    ):
        views = make(pixels, to_query, matcher.prober.settings)
        while not is_done() and (view := next(views, None)):
            sighting = matcher.synthesis_pass(view)
            if not is_done():
                likeliest = ranked(candidates.scores(matcher))
                _direct_pass(matcher, sighting, likeliest, SECOND_STAGE.matched_again)


def stretched_match(matcher: Matcher) -> Candidate | None:
    """The best match or near miss, if its alignment is stretched enough to be worth `rectify`."""
    found = [*matcher.matches.values()] or [*filter(None, [matcher.near_miss])]
    sides = sorted(matcher.query.box[2:])
    if not found or sides[1] > SYNTHESIS.shot_aspect * sides[0]:
        return None
    best = max(found, key=lambda each: each.verdict.strength)
    if best.verdict.strength < RECTIFICATION.least_strength * VERIFICATION.threshold:
        return None
    _, stretch = stretch_of(best.verdict.alignment, matcher.query)
    return best if RECTIFICATION.least_stretch < stretch < RECTIFICATION.most_stretch else None


def rectify(matcher: Matcher, found: Candidate, pixels: np.ndarray, to_query: np.ndarray) -> None:
    """Match an image again, with the query's pixels squeezed to undo the stretch between them.

    Stretching leaves few and loose pairs, which make a poor outline and hide a whole match.
    """
    direction, stretch = stretch_of(found.verdict.alignment, matcher.query)
    view = squeezed_view(pixels, to_query, matcher.prober.settings, direction, stretch)
    matcher.direct_pass(matcher.add_view(view), [found.id])
