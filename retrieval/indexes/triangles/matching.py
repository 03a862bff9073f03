"""Finding the images that a view appears in: passes of probing, each followed by verification."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from retrieval.features.calibration import Calibration
from retrieval.features.keypoints import Points, carried
from retrieval.features.panels import triangle_budget
from retrieval.features.view_synthesis import SynthesisedView, thinned
from retrieval.features.views import View
from retrieval.indexes.triangles.probing import Prober
from retrieval.indexes.triangles.reading import read_views
from retrieval.settings import Relation
from retrieval.triangles.indexing import Constellation
from retrieval.triangles.pages import turns_of
from retrieval.triangles.probes import Probes
from retrieval.triangles.shortlist import Shortlist
from retrieval.verification.direct import DirectMatch, WordLists, match_directly, verify_direct
from retrieval.verification.pose import among, mapped, span
from retrieval.verification.verdicts import Verdict, verify


class PassOptions(NamedTuple):
    """How many probes each pass makes, and when the later passes are needed."""

    first_probes: float = 0.6
    """The first pass's probes, for each triangle that an image stores."""
    wide_probes: float = 1.5
    """The wide pass's probes, for each triangle that an image stores."""
    thinned_probes: float = 2.0
    """Its further probes, for each point of a thinned set."""
    settled_effort: float = 0.5
    """Its share of both once a source is known: a collage's other parts are rarely much harder."""
    contested_effort: float = 2.0
    """Its share while only small parts match, which may be watermarks over a faint source."""
    min_unexplained: float = 0.1
    """It runs only if over this share of the query's points is unexplained."""
    synthesis_probes: float = 2.5
    """The probes for each point of a synthesised view."""
    min_recurrence: int = 2
    """A part recurs if this many images share it with the query."""
    settling_span: float = 0.12
    """A shared part accounts for the query if it spans this share, unless it is a watermark."""
    scene_span: float = 0.6
    """One that spans this share is the whole scene, and neither a watermark nor an object in it."""
    many: int = 4
    """A smaller part that this many images share is taken for what the query is about."""
    copy_cosine: float = 0.93
    """A match whose pairs have this median cosine is a digital copy, and not another photograph."""
    crowd: int = 8
    """With more matches than this, there may be others deeper in the keys than was read."""


PASSES = PassOptions()


class PatienceOptions(NamedTuple):
    """How far down a shortlist verification goes."""

    usual: int = 5
    """The rest are given up when this many images in a row have failed."""
    lone: int = 2
    """The same number after a lone source, which rarely has company far down the list."""
    contested: int = 20
    """The same number where many images share the keys, as pages do, and votes rank them poorly."""
    clear_votes: float = 3.0
    """More votes than chance gives. A list is contested if over `usual` images have them."""
    min_votes: float = 0.3
    """Fewer votes, as of one hit with a distant code, are not worth fetching an image for."""
    min_direct: float = 5.0
    """An image whose direct score is no higher, as most unrelated ones' is, is not verified."""


PATIENCE = PatienceOptions()


class Candidate(NamedTuple):
    """A stored image with the verdict on it."""

    id: int
    image: View
    verdict: Verdict


class Sighting(NamedTuple):
    """One view of the query: as it is, or synthesised."""

    constellation: Constellation
    """Its points, in the view's own frame."""
    rows: np.ndarray
    """Their numbers among the query's."""


@dataclass(eq=False)
class Matcher:
    """One query's search so far. Each pass adds to `matches`, `votes` or `direct`."""

    prober: Prober
    query: View
    """Synthesised views add their points to it."""
    constellation: Constellation
    wanted: int
    """Verification stops at this many matches."""
    relations: tuple[Relation, ...] = ()
    """Only these count towards `wanted`."""
    own_id: int | None = None
    """The query's own image, if that is stored."""
    matches: dict[int, Candidate] = field(default_factory=dict)
    votes: dict[int, float] = field(default_factory=dict)
    """For the images that were hit most."""
    direct: dict[int, float] = field(default_factory=dict)
    """The best score of each image that was matched directly."""
    misses: dict[int, float] = field(default_factory=dict)
    """The greatest strength of each image that failed verification."""
    near_miss: Candidate | None = None
    """The image that came closest to a match and is none."""
    _tried: set[int] = field(default_factory=set)
    """The images that the current pass need not verify."""
    known: dict[int, View] = field(default_factory=dict)
    """The keypoints of the images that have been read."""

    @property
    def calibration(self) -> Calibration:
        return self.constellation.calibration

    @property
    def sighting(self) -> Sighting:
        """The query as it is."""
        return Sighting(self.constellation, np.arange(len(self.constellation.labels)))

    def images(self, ids: list[int]) -> dict[int, View]:
        """The keypoints of those of these images that are still stored. None is read twice."""
        if unread := [id for id in ids if id not in self.known]:
            assert self.prober.connection
            self.known |= read_views(self.prober.connection, unread)
        return {id: self.known[id] for id in ids if id in self.known}

    def first_pass(self, probes: float = PASSES.first_probes) -> None:
        """Probe the likeliest triangles, `probes` for each that an image stores.

        The index has to hit a true image only once, so these usually suffice.
        """
        count = probes * triangle_budget(self.constellation.points, self.prober.settings)
        for pivots, share in turns_of(self.constellation.points):
            self.probe_pass(self.prober.choose(self.constellation, share * count, pivots))

    def wide_pass(self) -> None:
        """Probe less likely triangles, where the query is not yet accounted for."""
        for pivots, _ in turns_of(self.constellation.points):
            self._widen(self._unexplained() if pivots is None else self._unexplained() & pivots)

    def _widen(self, unexplained: np.ndarray) -> None:
        share = unexplained.sum() / max(len(unexplained), 1)
        if share <= PASSES.min_unexplained:
            return
        effort = share
        if self.others:
            effort *= PASSES.settled_effort if self.is_settled else PASSES.contested_effort
        budget = triangle_budget(self.constellation.points, self.prober.settings)
        count = PASSES.wide_probes * budget * effort
        probes = [self.prober.choose(self.constellation, count, unexplained)]
        for rows in thinned(self.query.points):
            sparse, count = self.constellation.of(rows), PASSES.thinned_probes * len(rows) * effort
            probes.append(self.prober.choose(sparse, count, unexplained[rows]).renumbered(rows))
        self.probe_pass(Probes.joined(probes))

    def add_view(self, view: SynthesisedView) -> Sighting:
        """Add a synthesised view's points to the query's."""
        points = carried(view.seen, view.to_query)
        inside = self.query.holds(points.frames[:, :2])
        rows = len(self.query.places) + np.arange(inside.sum())
        joined = self.query.points.joined(points.take(inside))
        density = max(len(joined.frames) / self.prober.settings.keypoints, 1)
        self.query = View(joined, self.query.box, density=density)
        seen = Constellation(
            view.seen.take(inside), self.constellation.vocabulary, self.calibration, view.spread
        )
        return Sighting(seen, rows)

    def forget_unless_matched(self, earlier: View) -> None:
        """Go back to an earlier `query` if the points added since would only slow later passes."""

        def uses_them(found: Candidate) -> bool:
            return bool((found.verdict.alignment.query_rows >= len(earlier.places)).any())

        if not any(map(uses_them, self.matches.values())):
            self.query = earlier
            if self.near_miss and uses_them(self.near_miss):
                self.near_miss = None

    def synthesis_pass(self, view: SynthesisedView) -> Sighting:
        """Add a synthesised view's points to the query's, and probe their triangles."""
        seen, rows = sighting = self.add_view(view)
        count = PASSES.synthesis_probes * view.effort * len(rows)
        for pivots, share in turns_of(seen.points):
            self.probe_pass(self.prober.choose(seen, share * count, pivots).renumbered(rows))
        return sighting

    def match_directly(self, sighting: Sighting, ids: list[int]) -> dict[int, DirectMatch]:
        """Match one view of the query with these images. Returns the outcomes, best first."""
        found = match_each(sighting.constellation, self.images(ids))
        for image_id, direct in found.items():
            self.direct[image_id] = max(direct.score, self.direct.get(image_id, 0))
        return dict(sorted(found.items(), key=lambda item: -item[1].score))

    def direct_pass(self, sighting: Sighting, ids: list[int]) -> None:
        """Match a view with these images, and verify them until too many in a row have failed."""
        failures = 0
        for image_id, direct in self.match_directly(sighting, ids).items():
            if direct.score <= PATIENCE.min_direct or failures >= PATIENCE.usual:
                return
            image = self.known[image_id]
            verdict = verify_direct(self.query, image, direct, sighting.rows, self.calibration)
            failures = 0 if self._record(image_id, verdict) else failures + 1

    def probe_pass(self, probes: Probes, expansion: Points | None = None) -> None:
        """Look up and verify. Probes may use `expansion`'s points, numbered after the query's."""
        self._tried = set(self.matches)
        for shortlist in self.prober.shortlists(probes):
            self.verify_shortlist(shortlist.down_to(PATIENCE.min_votes), expansion)
            if len(self.matches) >= PASSES.min_recurrence and not self.is_settled:
                self._reconsider(shortlist, expansion)
            if not self._is_worth_deepening(shortlist):
                break
        self._add_votes(shortlist)

    def vote(self) -> None:
        """Make the first pass's look-up for its votes alone, and verify nothing."""
        count = PASSES.first_probes * self.prober.settings.triangles
        self._add_votes(next(self.prober.shortlists(self.prober.choose(self.constellation, count))))

    def _add_votes(self, shortlist: Shortlist) -> None:
        for image_id, votes in zip(shortlist.ids[: self.wanted], shortlist.votes, strict=False):
            self.votes[image_id] = self.votes.get(image_id, 0) + votes

    @property
    def sharers(self) -> np.ndarray:
        """For each of the query's points, the shared parts that it is paired in."""
        counts = np.zeros(len(self.query.places), int)
        for match in self.matches.values():
            counts[match.verdict.alignment.query_rows] += not match.verdict.is_whole
        return counts

    @property
    def others(self) -> list[Candidate]:
        """The matches but the query's own image: whoever has that is looking for the others."""
        return [match for match in self.matches.values() if match.id != self.own_id]

    @property
    def source(self) -> Candidate | None:
        """The strongest of the other matches that are more than a shared part."""
        whole = (match for match in self.others if match.verdict.is_whole)
        return max(whole, key=lambda match: match.verdict.strength, default=None)

    @property
    def is_settled(self) -> bool:
        """Whether another image accounts for the query, so that more views would add little."""
        others = self.others
        # A part that several images share pixel for pixel may be a watermark over the source.
        needed = {False: PASSES.settling_span, True: PASSES.scene_span}
        return any(
            self._share(match.verdict) > needed[len(others) > 1 and _is_copy(match.verdict)]
            for match in others
        )

    @property
    def shares_only_parts(self) -> bool:
        """Whether several images share something with the query, and none its whole scene."""
        shares = [self._share(match.verdict) for match in self.others]
        return len(shares) >= PASSES.min_recurrence and max(shares) <= PASSES.scene_span

    @property
    def is_about_a_part(self) -> bool:
        """Whether one object in the query recurs, so that the rest of the query says nothing."""
        return self.shares_only_parts and (len(self.others) >= PASSES.many or not self.is_settled)

    def _share(self, verdict: Verdict) -> float:
        """How much of the query a match spans."""
        if verdict.is_whole:
            return 1
        return span(self.query, verdict.alignment.query_rows) / self.query.area

    @property
    def is_traced(self) -> bool:
        """Whether the query is a digital copy of all or part of an image other than its own."""
        return any(
            match.verdict.relation in (Relation.SAME, Relation.INSIDE) and _is_copy(match.verdict)
            for match in self.others
        )

    def verify_shortlist(self, shortlist: Shortlist, expansion: Points | None) -> None:
        """Verify `shortlist.ids` in order, until enough match or too many in a row do not."""
        waiting = [id for id in shortlist.ids if id not in self._tried]
        failures = found = 0
        patience = self._patience(shortlist)
        while waiting and found < self.wanted and (left := patience - failures) > 0:
            batch, waiting = waiting[:left], waiting[left:]
            images = self.images(batch)
            for image_id in batch:
                if failures >= patience:
                    return
                self._tried.add(image_id)
                if image_id not in images:  # Removed since a batch read its signatures.
                    continue
                verdict = verify(
                    self.query,
                    images[image_id],
                    shortlist.seeds(image_id),
                    self.calibration,
                    expansion,
                )
                if self._record(image_id, verdict):
                    assert verdict
                    found += not self.relations or verdict.relation in self.relations
                    failures, patience = 0, self._patience(shortlist)
                else:
                    failures += 1

    def _record(self, image_id: int, verdict: Verdict | None) -> bool:
        """Keep a verdict unless the image has a better one. True if it is a match."""
        if verdict is None:
            return False
        found = Candidate(image_id, self.known[image_id], verdict)
        if not verdict.relation:
            self.misses[image_id] = max(verdict.strength, self.misses.get(image_id, 0))
            if not self.near_miss or verdict.strength > self.near_miss.verdict.strength:
                self.near_miss = found
            return False
        before = self.matches.get(image_id)
        if not before or verdict.is_whole or verdict.strength > before.verdict.strength:
            self.matches[image_id] = found
        return True

    def _reconsider(self, shortlist: Shortlist, expansion: Points | None) -> None:
        """An image that matched by its watermark may be the source too, if it has other hits."""
        sharers = self.sharers
        for image_id in self.matches.keys() & shortlist.ids[: PATIENCE.usual]:
            _, image, verdict = self.matches[image_id]
            seeds = shortlist.seeds(image_id, avoiding=verdict.alignment.image_rows)
            other = verify(self.query, image, seeds, self.calibration, expansion)
            if not (other and other.relation):
                continue
            if other.is_whole or other.own_strength(sharers) > verdict.own_strength(sharers):
                self.matches[image_id] = Candidate(image_id, image, other)

    def _patience(self, shortlist: Shortlist) -> int:
        """A lone source rarely has company far down the list; several matches often do."""
        if self.is_settled:
            return PATIENCE.lone if len(self.matches) == 1 else PATIENCE.usual
        is_contested = len(shortlist.down_to(PATIENCE.clear_votes).ids) > PATIENCE.usual
        return PATIENCE.contested if shortlist.is_deep or is_contested else PATIENCE.usual

    def _is_worth_deepening(self, shortlist: Shortlist) -> bool:
        """Whether a wanted image may lie deeper in the keys than was read."""
        if len(self.matches) >= self.wanted:
            return False
        # Copies crowd the keys however deep they are read, and a filter hides that they do.
        if len(self.matches) > PASSES.crowd or self.prober.allowed is not None:
            return True
        return not self.is_settled and not shortlist.is_deep

    def _unexplained(self) -> np.ndarray:
        """The query's points that are not yet known to come from some other picture.

        The query's own copy explains nothing: whoever has one is looking for the others.
        """
        unexplained, is_settled = self.sharers < PASSES.min_recurrence, self.is_settled
        for match in self.others:
            alignment, places = match.verdict.alignment, self.query.places
            if match.verdict.relation in (Relation.INSIDE, Relation.CONTAINS):
                unexplained &= ~match.image.holds(mapped(alignment.homography, places))
            elif not match.verdict.is_whole and is_settled:
                unexplained &= ~among(places[alignment.query_rows], places)
        return unexplained


def match_each(seen: Constellation, images: dict[int, View]) -> dict[int, DirectMatch]:
    """A picture's direct match with each of these stored images."""
    lists = WordLists.of(seen.labels, seen.vocabulary.size)
    return {
        id: match_directly(seen.points, lists, image, seen.calibration)
        for id, image in images.items()
    }


def _is_copy(verdict: Verdict) -> bool:
    """Whether a match is of the same pixels, and not of another photograph."""
    cosines = verdict.alignment.cosines
    return 2 * int(np.count_nonzero(cosines >= PASSES.copy_cosine)) >= len(cosines)
