"""Finding the images that a view appears in: look-up, then verification, widening as needed."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from retrieval.settings import IndexSettings, Relation
from retrieval.store.signatures import look_up, read_views
from retrieval.triangles.codes import MAX_DISTANCE
from retrieval.triangles.indexing import Constellation
from retrieval.triangles.keypoints import Points
from retrieval.triangles.pose import among, mapped, span
from retrieval.triangles.retakes import Retake, carried, thinned
from retrieval.triangles.shortlist import CORNERS, Shortlist
from retrieval.triangles.similarity import Tolerances
from retrieval.triangles.verification import Verdict, verify
from retrieval.triangles.views import View

if TYPE_CHECKING:
    from psycopg import Connection

# Probes for each triangle that an image stores.
FIRST_PROBES = 0.6
WIDE_PROBES = 3.0
# Probes for each point.
THINNED_PROBES = 3.0
RETAKE_PROBES = 2.5
LENT_PROBES = 16

LENDERS = 4
LENT_MARGIN = 1.2  # a lender's verified hull is enlarged by this
MIN_RECURRENCE = 2

MOST_ENTRIES = 32  # read for one probe; a commoner key says little
PATIENCE = 5  # images in a row that fail verification before the rest are given up
LONE_PATIENCE = 2
MIN_VOTES = 0.3  # one hit with a distant code is not worth fetching an image for
SETTLING_SPAN, RECURRING_SPAN = 0.12, 0.6  # of the query, for a shared part to account for it
MIN_UNEXPLAINED = 0.1  # of the query's points, for a wider look


@dataclass(frozen=True, eq=False)
class Candidate:
    image: View
    verdict: Verdict


@dataclass(eq=False)
class Matcher:
    connection: "Connection"
    query: View
    """Retakes add their points to it."""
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
    """For the images that were hit most."""
    misses: dict[int, float] = field(default_factory=dict)
    """The strength of each image that failed verification."""
    _probed: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    _lent: Points | None = None
    _most_entries: int = MOST_ENTRIES

    def run(self) -> None:
        self.glance()
        self.widen()

    def glance(self, probes: float = FIRST_PROBES) -> None:
        """The index has to hit a true image only once, so a few likely probes usually suffice."""
        guesses = self.constellation.guesses(round(probes * self.settings.triangles))
        self._look_up(*self._probes(self.constellation, guesses))

    def widen(self) -> None:
        """Probe less likely triangles, where the query is not yet accounted for."""
        unexplained = self._unexplained()
        share = unexplained.sum() / max(len(unexplained), 1)
        if share <= MIN_UNEXPLAINED:
            return
        # Where a source is known, the other parts of a collage are rarely much harder to find.
        effort = share * (0.5 if self.is_settled else 1)
        count = round(WIDE_PROBES * self.settings.triangles * effort)
        guesses = self.constellation.guesses(count, unexplained)
        found = [self._probes(self.constellation, guesses)]
        for rows in thinned(self.query.points):
            sparse = Constellation(self.query.points.take(rows), self.constellation.vocabulary)
            guesses = sparse.guesses(round(THINNED_PROBES * len(rows) * effort), unexplained[rows])
            found.append(self._probes(sparse, guesses, rows))
        self._look_up(*map(np.concatenate, zip(*found, strict=True)))

    def look_again(self, retake: Retake) -> None:
        points = carried(retake.seen, retake.to_query)
        inside = self.query.holds(points.frames[:, :2])
        rows = len(self.query.places) + np.arange(inside.sum())
        self.query = View(self.query.points.joined(points.take(inside)), self.query.box)
        seen = Constellation(retake.seen.take(inside), self.constellation.vocabulary, retake.spread)
        guesses = seen.guesses(round(RETAKE_PROBES * len(rows)))
        self._look_up(*self._probes(seen, guesses, rows))

    def follow_shared_parts(self) -> None:
        """An object that recurs lends its other views, which reach images that the query does not.

        Chum et al., "Total recall". Lent points only find seeds; the query's own are the evidence.
        """
        followed: set[int] = set()
        while len(followed) < LENDERS and len(self.matches) < self.wanted:
            parts = {id: m for id, m in self.matches.items() if not m.verdict.is_whole}
            if len(parts) < MIN_RECURRENCE or not parts.keys() - followed:
                return
            # Alternately the clearest view, and the one that differs most.
            by_strength = sorted(parts.keys() - followed, key=lambda id: parts[id].verdict.strength)
            followed.add(lender := by_strength[len(followed) % 2 - 1])
            self._borrow_from(parts[lender])

    def _borrow_from(self, lender: Candidate) -> None:
        alignment, places = lender.verdict.alignment, lender.image.places
        paired = places[alignment.image_rows]
        middle = paired.mean(axis=0)
        part = lender.image.points.take(among(middle + LENT_MARGIN * (paired - middle), places))
        self._lent = carried(part, np.linalg.inv(alignment.homography))
        seen = Constellation(part, self.constellation.vocabulary)
        count = len(part.frames)
        guesses = seen.guesses(
            min(LENT_PROBES * count, round(WIDE_PROBES * self.settings.triangles))
        )
        self._look_up(*self._probes(seen, guesses, len(self.query.places) + np.arange(count)))
        self._lent = None

    @property
    def sharers(self) -> np.ndarray:
        """For each of the query's points, the shared parts that it is paired in."""
        counts = np.zeros(len(self.query.places), int)
        for match in self.matches.values():
            counts[match.verdict.alignment.query_rows] += not match.verdict.is_whole
        return counts

    @property
    def is_settled(self) -> bool:
        """Whether a match accounts for the query, so that retakes would add little."""
        verdicts = [match.verdict for match in self.matches.values()]
        if not verdicts or any(verdict.is_whole for verdict in verdicts):
            return bool(verdicts)
        widest = max(span(self.query, verdict.alignment.query_rows) for verdict in verdicts)
        # A part that several images share may be a watermark, with the source still to be found.
        return widest > self.query.area * (SETTLING_SPAN if len(verdicts) == 1 else RECURRING_SPAN)

    def verify_shortlist(self, shortlist: Shortlist) -> None:
        """Verify `shortlist.ids` in order, until enough match or too many in a row do not."""
        waiting = [id for id in shortlist.ids if id not in self.matches]
        failures = found = 0
        while waiting and found < self.wanted and (left := self._patience - failures) > 0:
            batch, waiting = waiting[:left], waiting[left:]
            images = read_views(self.connection, batch)
            for image_id in batch:
                if failures >= self._patience:
                    return
                verdict = verify(
                    self.query, images[image_id], shortlist.seeds(image_id), self._lent
                )
                if verdict and verdict.relation:
                    self.matches[image_id] = Candidate(images[image_id], verdict)
                    found += not self.relations or verdict.relation in self.relations
                    failures = 0
                else:
                    failures += 1
                    strength = verdict.strength if verdict else 0
                    self.misses[image_id] = max(strength, self.misses.get(image_id, 0))

    @property
    def _patience(self) -> int:
        """A lone source rarely has company far down the list; several matches often do."""
        return LONE_PATIENCE if len(self.matches) == 1 and self.is_settled else PATIENCE

    def _unexplained(self) -> np.ndarray:
        """The query's points that are not yet known to come from some other picture.

        The query's own copy explains nothing: whoever has one is looking for the others.
        """
        unexplained = self.sharers < MIN_RECURRENCE
        for match in self.matches.values():
            if match.verdict.relation in (Relation.INSIDE, Relation.CONTAINS):
                there = mapped(match.verdict.alignment.homography, self.query.places)
                unexplained &= ~match.image.holds(there)
        return unexplained

    def _probes(
        self, constellation: Constellation, guesses: np.ndarray, rows: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The probes not yet made, and their pivots.

        `rows` finds the constellation's points among the query's.
        """
        probes, pivots = constellation.probes(guesses, self.tolerances.angle)
        fingerprints = probes["k1"] ^ probes["code"] ^ (probes["k2"].astype(np.int64) << 48)
        (new,) = np.nonzero(~np.isin(fingerprints, self._probed, kind="sort"))
        self._probed = np.concatenate([self._probed, fingerprints[new]])
        probes, pivots = probes.take(new), pivots[new]
        if rows is None:
            return probes, pivots
        for corner in CORNERS:
            probes[corner] = rows[probes[corner]]
        return probes, rows[pivots]

    def _look_up(self, probes: np.ndarray, pivots: np.ndarray) -> None:
        # A limit could use itself up on images that the filter leaves out.
        most = self._most_entries if self.allowed is None else None
        hits = look_up(self.connection, probes, self.tolerances, MAX_DISTANCE, most)
        if self.allowed is not None:
            hits = hits[np.isin(hits["image_id"], self.allowed)]
        points = self.query.points.joined(self._lent) if self._lent else self.query.points
        shortlist = Shortlist(hits, probes, pivots, points.repeats)
        for image_id, votes in zip(shortlist.ids[: self.wanted], shortlist.votes, strict=False):
            self.votes[image_id] = self.votes.get(image_id, 0) + votes
        shortlist.drop_below(MIN_VOTES)
        self.verify_shortlist(shortlist)
        if most and most / 4 < len(self.matches) < self.wanted:
            # It is copies that crowd these keys, and more of them may lie past the limit.
            self._most_entries *= 8
            self._look_up(probes, pivots)
