"""Finding the images that a view appears in: look-up, then verification, widening as needed."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from retrieval.settings import IndexSettings, Relation
from retrieval.store.signatures import look_up, read_views
from retrieval.triangles.codes import MAX_DISTANCE
from retrieval.triangles.indexing import Constellation
from retrieval.triangles.pose import mapped
from retrieval.triangles.shortlist import Shortlist
from retrieval.triangles.similarity import Tolerances
from retrieval.triangles.verification import Verdict, verify
from retrieval.triangles.views import View

if TYPE_CHECKING:
    from psycopg import Connection

FIRST_PROBES = 0.6  # for each triangle that an image stores
WIDE_PROBES = 3.0
MOST_ENTRIES = 500  # read for one probe
PATIENCE = 6  # images in a row that fail verification before the rest are given up
FAINT = 0.1  # of the best image's votes


@dataclass(frozen=True, eq=False)
class Candidate:
    image: View
    verdict: Verdict


@dataclass(eq=False)
class Matcher:
    connection: "Connection"
    query: View
    constellation: Constellation
    settings: IndexSettings
    tolerances: Tolerances
    allowed: np.ndarray | None
    wanted: int
    """Verification stops at this many matches."""
    relations: tuple[Relation, ...] = ()
    """Only these count towards `wanted`."""
    matches: dict[int, Candidate] = field(default_factory=dict)
    votes: dict[int, float] = field(default_factory=dict)
    """For every image that was hit."""
    misses: dict[int, float] = field(default_factory=dict)
    """The strength of each image that failed verification."""

    def run(self) -> None:
        """The index has to hit a true image only once, so a few likely probes usually suffice."""
        first = self.constellation.guesses(round(FIRST_PROBES * self.settings.triangles))
        self._verify(self._shortlist(first))
        unexplained = self._unexplained()
        count = round(
            WIDE_PROBES * self.settings.triangles * unexplained.sum() / max(len(unexplained), 1)
        )
        if unexplained.sum() > 0.1 * len(unexplained):
            wide = self.constellation.guesses(count, unexplained)
            self._verify(self._shortlist(wide[~np.isin(wide, first)]))

    def _unexplained(self) -> np.ndarray:
        """The query's points that are not yet known to come from some other picture.

        The query's own copy explains nothing: whoever has one is looking for the others.
        """
        unexplained = np.ones(len(self.query.places), bool)
        for match in self.matches.values():
            if match.verdict.relation in (Relation.INSIDE, Relation.CONTAINS):
                there = mapped(match.verdict.alignment.homography, self.query.places)
                unexplained &= ~match.image.holds(there)
        return unexplained

    def _shortlist(self, guesses: np.ndarray) -> Shortlist:
        probes, pivots = self.constellation.probes(guesses, self.tolerances.angle)
        # A limit could use itself up on images that the filter leaves out.
        most = MOST_ENTRIES if self.allowed is None else None
        hits = look_up(self.connection, probes, self.tolerances, MAX_DISTANCE, most)
        if self.allowed is not None:
            hits = hits[np.isin(hits["image_id"], self.allowed)]
        shortlist = Shortlist(hits, probes, pivots, self.query.points.repeats)
        for image_id, votes in zip(shortlist.ids[: self.wanted], shortlist.votes, strict=False):
            self.votes[image_id] = self.votes.get(image_id, 0) + votes
        return shortlist

    def _verify(self, shortlist: Shortlist) -> None:
        waiting = [id for id in shortlist.ids if id not in self.matches]
        failures = found = 0
        while waiting and failures < PATIENCE and found < self.wanted:
            batch, waiting = waiting[: PATIENCE - failures], waiting[PATIENCE - failures :]
            images = read_views(self.connection, batch)
            for image_id in batch:
                verdict = verify(self.query, images[image_id], shortlist.seeds(image_id))
                if verdict and verdict.relation:
                    self.matches[image_id] = Candidate(images[image_id], verdict)
                    found += not self.relations or verdict.relation in self.relations
                    failures = 0
                else:
                    failures += 1
                    strength = verdict.strength if verdict else 0
                    self.misses[image_id] = max(strength, self.misses.get(image_id, 0))
