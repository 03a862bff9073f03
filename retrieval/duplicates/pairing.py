"""One stored image's new partners, with the evidence from both sides."""

from dataclasses import dataclass

import numpy as np
from psycopg import Connection

from retrieval.duplicates.ledger import Ledger
from retrieval.features.extractors import extractor_of
from retrieval.features.keypoints import Points
from retrieval.features.views import View
from retrieval.indexes.triangles.matching import Candidate, Matcher
from retrieval.indexes.triangles.probing import Allowed, Prober
from retrieval.indexes.triangles.reading import read_signatures
from retrieval.settings import Relation, SearchOptions
from retrieval.store.pairs.matches import Match, MatchKey
from retrieval.store.pairs.searches import Waiting
from retrieval.store.recipe import Recipe
from retrieval.triangles.indexing import Constellation
from retrieval.triangles.shortlist import Shortlist
from retrieval.verification.alignment import Alignment
from retrieval.verification.verdicts import Verdict, evidence_of
from retrieval.workers import chunks

TOLERANCES = SearchOptions().tolerances

_PROBES = 1.3  # for each triangle that an image stores
_MIN_VOTES = 0.8  # above a search's, since most images have nothing to find
_ROUND = 8  # images verified between two decisions whether to go on
_MOST_PARTNERS = 500  # for one search, which holds their keypoints; the rest search for themselves
_OPPOSITE = {Relation.INSIDE: Relation.CONTAINS, Relation.CONTAINS: Relation.INSIDE}


@dataclass(eq=False, kw_only=True)
class _PairMatcher(Matcher):
    image_id: int
    ledger: Ledger

    def verify_shortlist(self, shortlist: Shortlist, expansion: Points | None) -> None:
        """Go on for as long as there are whole matches. Shared parts could go on for ever."""
        shortlist = shortlist.down_to(_MIN_VOTES)
        for ids in chunks(self.ledger.worth_verifying(self.image_id, shortlist.ids), _ROUND):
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
) -> list[Match]:
    """Two matches for each partner: the image in it, and it in the image.

    When every image is looked for, a pair has two chances, and one look-up is enough.
    """
    constellation = Constellation(
        view.points, recipe.vocabulary, extractor_of(recipe.settings).calibration
    )
    prober = Prober(connection, recipe.settings, TOLERANCES, allowed)
    matcher = _PairMatcher(
        prober, view, constellation, _ROUND, image_id=image.image_id, ledger=ledger
    )
    matcher.first_pass(_PROBES)
    if image.thorough:
        matcher.wide_pass()
    partners = _kept(matcher.matches, ledger.room_for_shared_parts(image.image_id))
    if not partners:
        return []

    own_id, count = image.image_id, recipe.settings.triangles
    stored = read_signatures(connection, [own_id, *partners])
    matches = []
    for id, partner in partners.items():
        sim = constellation.similarity(stored[id], count, TOLERANCES)
        evidence = evidence_of(partner.verdict, view, partner.image, sim)
        matches.append(Match(MatchKey(own_id, id), evidence))

        # SIM pairs triangles one to one, so from the other side only its divisor differs.
        sim = min(sim * len(stored[own_id]) / len(stored[id]), 1)
        evidence = evidence_of(_reversed(partner.verdict), partner.image, view, sim)
        matches.append(Match(MatchKey(id, own_id), evidence))
    return matches


def _kept(found: dict[int, Candidate], shared_parts: int) -> dict[int, Candidate]:
    """Every whole match, and so many of the strongest shared parts."""
    shared = [id for id in found if not found[id].verdict.is_whole]
    weakest = sorted(shared, key=lambda id: -found[id].verdict.strength)[shared_parts:]
    return {id: candidate for id, candidate in found.items() if id not in weakest}


def _reversed(verdict: Verdict) -> Verdict:
    assert verdict.relation
    homography, query_rows, image_rows, cosines = verdict.alignment
    return verdict._replace(
        alignment=Alignment(np.linalg.inv(homography), image_rows, query_rows, cosines),
        relation=_OPPOSITE.get(verdict.relation, verdict.relation),
    )
