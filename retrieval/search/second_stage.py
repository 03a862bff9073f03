"""The second stage's candidates: the images that look like the query, by every index that can tell.

Triangles find a picture only if three labels repeat, which two photographs of one thing often do
not manage. So each index shortlists look-alikes, and their likenesses are added up. The best are
then matched directly, which ranks them and gives seeds for verification.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from retrieval.features.keypoints import Points
from retrieval.indexes.index import LookAlikes
from retrieval.indexes.query import Query, Search
from retrieval.indexes.registry import indexes_of
from retrieval.indexes.triangles.matching import Matcher, match_each
from retrieval.indexes.vectors.models import model_offers
from retrieval.store.images import estimated_images
from retrieval.triangles.indexing import Constellation


class SecondStageOptions(NamedTuple):
    """How many candidates each step keeps, and how their scores add up."""

    shortlist: int = 60
    """The keys that each probe for look-alikes keeps, or `top` if that is more."""
    matched: int = 40
    """The candidates that are matched directly with the query, in up to a thousand images."""
    matched_growth: float = 0.3
    """In more, it grows with their number to this power, as more of them look alike by chance."""
    matched_again: int = 8
    """The same number for each later view, and once a source is known."""
    vote_weight: float = 1.0
    """The weight of the log of a candidate's votes from the triangles."""
    direct_weight: float = 3.0
    """The weight of the log of its direct score."""
    direct_chance: float = 7.0
    """Any direct score up to this counts the same, since unrelated pictures reach it."""
    direct_proof: float = 25.0
    """Where nothing is verified, a direct score that stands for a match."""
    expansion_weight: float = 0.7
    """The weight of how much a candidate looks like the best match, beside the query itself."""
    standing_out: float = 12.0
    """A score that unrelated images rarely reach, so that one above it may be a copy."""
    lead: float = 4.0
    """After a miss, an image is worth showing if it scores this much more than the tenth best."""


SECOND_STAGE = SecondStageOptions()

Scores = dict[int, float]
"""By image id. Unrelated images spread by about 2, and higher is better."""


class Candidates:
    """One query's look-alikes so far."""

    def __init__(self, search: Search, shortlist: int = SECOND_STAGE.shortlist) -> None:
        self.search, self.shortlist = search, shortlist
        self.likeness: Scores = {}

    @property
    def depth(self) -> int:
        """How many of them are worth matching directly with the query as it is."""
        allowed = self.search.allowed
        images = estimated_images(self.search.connection) if allowed is None else len(allowed)
        return round(SECOND_STAGE.matched * max(images / 1000, 1) ** SECOND_STAGE.matched_growth)

    def adopt(self, source_id: int) -> None:
        """Let an image that is proved to show the whole query stand in for it before a model."""
        self.search = replace(self.search, source_id=source_id)

    def gather(
        self, points: Points, votes: Scores, cheaply: bool = False, shown: Query | None = None
    ) -> list[int]:
        """Add the look-alikes of a view with these points. Returns them, the likeliest first.

        `cheaply` asks only the indexes that need nothing but the points, and the models if the
        view is `shown` to them as a query of its own.
        """
        search, offers = self.search, _offers(self.search, points, cheaply)
        if shown:
            offers += model_offers(replace(search, query=shown), points)
        count = max(self.shortlist, search.options.top)
        if search.allowed is not None and len(search.allowed) <= len(offers) * count:
            shortlists = [search.allowed]
        else:
            shortlists = [offer.shortlist(count) for offer in offers]
        ids = np.unique(np.concatenate([np.fromiter(votes, np.int64), *shortlists]))
        found: Scores = dict(zip(ids.tolist(), _likeness(offers, ids).tolist(), strict=True))
        self.likeness |= {id: max(new, self.likeness.get(id, new)) for id, new in found.items()}
        return ranked(_with_votes(found, votes))

    def scores(self, matcher: Matcher) -> Scores:
        """Every candidate, by its likeness, its votes and its direct match."""
        return _with_direct(_with_votes(self.likeness, matcher.votes), matcher.direct)

    def standing_out(self, matcher: Matcher) -> Scores:
        """The `scores` that unrelated images rarely reach."""
        scores = self.scores(matcher).items()
        return {id: score for id, score in scores if score > SECOND_STAGE.standing_out}

    def expanded(self, matcher: Matcher, match_id: int) -> Scores:
        """`scores`, raised for what looks like an image that is known to show the query's subject.

        The third photograph of a place may have more in common with the second than with the first.
        """
        scores, match = self.scores(matcher), matcher.images([match_id])[match_id]
        ids = np.array(sorted(scores), np.int64)
        width, height = map(int, match.box[2:])
        as_query = replace(self.search, query=Query(width, height, image_id=match_id))
        likeness = _likeness(_offers(as_query, match.points), ids)
        theirs = dict(zip(ids.tolist(), likeness.tolist(), strict=True))

        both = ranked({id: scores[id] + theirs[id] for id in scores.keys() - matcher.matches})
        seen = Constellation(match.points, self.search.recipe.vocabulary, matcher.calibration)
        direct = match_each(seen, matcher.images(both[: SECOND_STAGE.matched_again]))
        theirs = _with_direct(theirs, {id: each.score for id, each in direct.items()})
        return {id: scores[id] + SECOND_STAGE.expansion_weight * theirs[id] for id in scores}


def by_local_evidence(matcher: Matcher) -> Scores:
    """The images that were hit, by their votes and the strength of their failed alignments.

    Where one object in the query recurs, looking like the rest of the query says nothing.
    """
    return _with_votes(dict.fromkeys(matcher.votes, 0.0) | matcher.misses, matcher.votes)


def ranked(scores: Scores) -> list[int]:
    """The ids, best first."""
    return sorted(scores, key=lambda id: (-scores[id], id))


def leaders(scores: Scores) -> list[int]:
    """The images that are clearly ahead of the rest, best first."""
    order = ranked(scores)
    # Among fewer than ten, the best has to lead what unrelated images usually score.
    bar = SECOND_STAGE.lead + (scores[order[9]] if len(order) > 9 else SECOND_STAGE.lead)
    return [id for id in order if scores[id] > bar]


def as_share(score: float) -> float:
    """A score as users see it, from 0 to 1. Unrelated images stay below a half."""
    return round(1 / (1 + math.exp((SECOND_STAGE.standing_out - score) / 8)), 5)


def _offers(search: Search, points: Points, cheaply: bool = False) -> list[LookAlikes]:
    asked = [index for index in indexes_of(search.recipe) if index.from_keypoints or not cheaply]
    return [offer for index in asked if (offer := index.look_alikes(search, points))]


def _likeness(offers: list[LookAlikes], ids: np.ndarray) -> np.ndarray:
    return sum((offer.likeness(ids) for offer in offers), np.zeros(len(ids)))


def _with_votes(scores: Scores, votes: Mapping[int, float]) -> Scores:
    least, weight = min(scores.values(), default=0), SECOND_STAGE.vote_weight
    return scores | {id: scores.get(id, least) + weight * math.log1p(votes[id]) for id in votes}


def _with_direct(scores: Scores, direct: Mapping[int, float]) -> Scores:
    weight, chance = SECOND_STAGE.direct_weight, SECOND_STAGE.direct_chance
    return scores | {
        id: scores[id] + weight * math.log(direct[id] / chance)
        for id in direct.keys() & scores
        if direct[id] > chance
    }
