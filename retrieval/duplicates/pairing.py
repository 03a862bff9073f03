"""One stored image's new partners, with the evidence from both sides."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from psycopg import Connection

from retrieval.duplicates.comparing import both_sides, compared
from retrieval.duplicates.ledger import Ledger
from retrieval.features.extractors import extractor_of
from retrieval.features.keypoints import Points
from retrieval.features.panels import triangle_budget
from retrieval.features.view_synthesis import negative_view
from retrieval.features.views import View
from retrieval.indexes.query import Query, Search
from retrieval.indexes.triangles.matching import Candidate, Matcher
from retrieval.indexes.triangles.probing import Allowed, Prober
from retrieval.indexes.triangles.reading import read_signatures
from retrieval.pixels.geometry import to_original
from retrieval.results import Evidence
from retrieval.search.checking import Checker, is_plain
from retrieval.search.passes import rectify, stretched_match
from retrieval.search.second_stage import SECOND_STAGE, Candidates, Scores, ranked
from retrieval.settings import Relation, SearchOptions
from retrieval.store.pairs.containers import has_siblings, later_frames, siblings_among
from retrieval.store.pairs.matches import Match, MatchKey
from retrieval.store.pairs.searches import Waiting
from retrieval.store.recipe import Recipe
from retrieval.triangles.indexing import Constellation
from retrieval.triangles.shortlist import Shortlist
from retrieval.verification.areas import with_areas
from retrieval.verification.verdicts import evidence_of
from retrieval.workers import chunks

TOLERANCES = SearchOptions().tolerances

_PROBES = 1.3  # for each triangle that an image stores
_NEGATIVE_EFFORT = 0.12  # less than a search's, since a pair has two chances
_LOOK_ALIKES = 6  # from each index; a copy is among the very nearest
_MIN_VOTES = 0.8  # above a search's, since most images have nothing to find
_ROUND = 8  # images verified between two decisions whether to go on
_MATCHED_DIRECTLY = 2  # of the look-alikes that stand out
_MOST_PARTNERS = 500  # for one search, which holds their keypoints; the rest search for themselves


class Partners(NamedTuple):
    matches: list[Match]
    """Two for each partner: the image in it, and it in the image."""
    is_unchecked: bool = False
    """Whether the image is plain, and it or a look-alike could not be read."""


@dataclass(eq=False, kw_only=True)
class _PairMatcher(Matcher):
    image_id: int
    ledger: Ledger
    connection: Connection

    @cached_property
    def _has_siblings(self) -> bool:
        return has_siblings(self.connection, self.image_id)

    def worth_verifying(self, candidates: Iterable[int]) -> Iterator[int]:
        """Not the frames of its own video or the pages of its own document, which are alike."""
        if self._has_siblings:
            ids = list(candidates)
            siblings = siblings_among(self.connection, self.image_id, ids)
            candidates = [id for id in ids if id not in siblings]
        return self.ledger.worth_verifying(self.image_id, candidates)

    def verify_shortlist(self, shortlist: Shortlist, expansion: Points | None) -> None:
        """Go on for as long as there are whole matches. Shared parts could go on for ever."""
        shortlist = shortlist.down_to(_MIN_VOTES)
        for ids in chunks(self.worth_verifying(shortlist.ids), _ROUND):
            shortlist.ids = ids
            super().verify_shortlist(shortlist, expansion)
            has_whole = any(self.matches[id].verdict.is_whole for id in self.matches.keys() & ids)
            if not has_whole or len(self.matches) >= _MOST_PARTNERS:
                return


def find_partners(
    connection: Connection,
    recipe: Recipe,
    image: Waiting,
    view: View,
    allowed: Allowed | None,
    ledger: Ledger,
) -> Partners:
    """Look for an image by its triangles, by its negative's, and among its look-alikes.

    When every image is looked for, a pair has two chances, and one look-up is enough.
    """
    own_id, calibration = image.image_id, extractor_of(recipe.settings).calibration
    query = Query(int(view.box[2]), int(view.box[3]), image_id=own_id)
    checker = Checker(connection, query)
    constellation = Constellation(view.points, recipe.vocabulary, calibration)
    prober = Prober(connection, recipe.settings, TOLERANCES, allowed)
    matcher = _PairMatcher(
        prober, view, constellation, _ROUND, image_id=own_id, ledger=ledger, connection=connection
    )
    matcher.first_pass(_PROBES)
    if image.thorough:
        matcher.wide_pass()
    negative = negative_view(view.points, recipe.settings)
    matcher.synthesis_pass(
        negative if image.thorough else negative._replace(effort=_NEGATIVE_EFFORT)
    )
    matcher.forget_unless_matched(view)

    ids = allowed.ids if allowed else None
    plain = is_plain(view, calibration)
    search = Search(connection, recipe, query, SearchOptions(top=1), ids, {})
    candidates = Candidates(search) if plain else Candidates(search, _LOOK_ALIKES)
    likeliest = matcher.worth_verifying(candidates.gather(view.points, {}))
    look_alikes = {id: candidates.likeness[id] for id in likeliest}
    _match_stretched(matcher, look_alikes, checker)

    # Comparing pixels is dear, and a video's best frame says all that its neighbours would.
    strongest = sorted(matcher.matches, key=lambda id: -matcher.matches[id].verdict.strength)
    repeats = later_frames(connection, list(dict.fromkeys([*strongest, *ranked(look_alikes)])))
    look_alikes = {id: score for id, score in look_alikes.items() if id not in repeats}
    best = {id: match for id, match in matcher.matches.items() if id not in repeats}
    partners = _kept(best, ledger.room_for_shared_parts(own_id))
    rows = {
        id: compared(MatchKey(own_id, id), forward, backward, checker)
        for id, (forward, backward) in _evidence(connection, matcher, partners).items()
    }
    for id, found in rows.items():
        if not found or found[0].evidence.relation != Relation.SHARED_PART:
            look_alikes.pop(id, None)
    for id, theirs, settled in checker.copies_among(look_alikes, plain):
        assert checker.own
        rows[id] = both_sides(MatchKey(own_id, id), settled, settled.evidence, checker.own, theirs)
    matches = [match for found in rows.values() for match in found]
    return Partners(matches, plain and bool(checker.unread))


def _match_stretched(matcher: Matcher, look_alikes: Scores, checker: Checker) -> None:
    """A stretch changes every triangle, but leaves a look-alike with enough pairs to measure it."""
    close = [id for id in ranked(look_alikes) if look_alikes[id] > SECOND_STAGE.standing_out]
    unmatched = [id for id in close if id not in matcher.matches]
    matcher.direct_pass(matcher.sighting, unmatched[:_MATCHED_DIRECTLY])
    if (stretched := stretched_match(matcher)) and (own := checker.own):
        rectify(matcher, stretched, own.pixels, to_original(own))


def _evidence(
    connection: Connection, matcher: _PairMatcher, partners: dict[int, Candidate]
) -> dict[int, tuple[Evidence, Evidence]]:
    """What the keypoints say of each partner, from both sides."""
    own_id, settings, view = matcher.image_id, matcher.prober.settings, matcher.query
    seen, extractor = matcher.constellation, extractor_of(settings)
    stored = read_signatures(connection, [own_id, *partners]) if partners else {}
    found = {}
    for id, partner in partners.items():
        sim = seen.similarity(stored[id], triangle_budget(seen.points, settings), TOLERANCES)
        # SIM pairs triangles one to one, so from the other side only its divisor differs.
        theirs = min(sim * len(stored[own_id]) / max(len(stored[id]), 1), 1)
        verdict = with_areas(partner.verdict, view, partner.image, seen.vocabulary, extractor)
        found[id] = (
            evidence_of(verdict, view, partner.image, sim),
            evidence_of(verdict.reversed(), partner.image, view, theirs),
        )
    return found


def _kept(found: dict[int, Candidate], shared_parts: int) -> dict[int, Candidate]:
    """Every whole match, and so many of the strongest shared parts."""
    shared = [id for id in found if not found[id].verdict.is_whole]
    weakest = sorted(shared, key=lambda id: -found[id].verdict.strength)[shared_parts:]
    return {id: candidate for id, candidate in found.items() if id not in weakest}
