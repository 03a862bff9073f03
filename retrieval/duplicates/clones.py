"""Areas that appear twice in one picture."""

from collections.abc import Iterator

import cv2
import numpy as np

from retrieval.duplicates.pairing import TOLERANCES
from retrieval.features.calibration import Calibration
from retrieval.features.extractors import extractor_of
from retrieval.features.views import View
from retrieval.settings import Box, Relation
from retrieval.store.pairs.matches import Match, MatchKey
from retrieval.store.recipe import Recipe
from retrieval.triangles.codes import code_distances
from retrieval.triangles.indexing import Constellation
from retrieval.triangles.shortlist import seeds_of
from retrieval.triangles.similarity import pairs_within
from retrieval.verification.alignment import Alignment, alignments
from retrieval.verification.verdicts import VERIFICATION, Verdict, evidence_of, judge

_PROBES = 4  # for each triangle that an image stores
_ATTEMPTS = 12  # seeds grown in one picture, and so the most clones listed for it
_APART = 4.0  # sizes; nearer points describe the same pixels
_ALIKE = 0.85  # a cosine; pairs below it are mostly chance, around the clone's edge
_COPIED = 0.96  # the median cosine; things that only look alike stay below it
_EXACT = 0.98  # from which half the usual strength is proof enough
_MOST_TOUCHING = 0.01  # of the pairs; a symmetrical thing meets its mirror image


def find_clones(image_id: int, view: View, recipe: Recipe) -> list[Match]:
    """A match of the stored image with itself for each area that appears in it twice."""
    # That a point occurs twice is what is being looked for, so only further repeats count.
    burstiness = (view.points.burstiness - 1).clip(1)
    view = view._replace(points=view.points._replace(burstiness=burstiness))
    calibration = extractor_of(recipe.settings).calibration
    found: list[Match] = []
    explained = np.zeros(len(view.places), bool)
    for alignment in _alignments(view, _seeds(view, recipe), calibration):
        ours, theirs = alignment.query_rows, alignment.image_rows
        is_known = min(explained[ours].mean(), explained[theirs].mean()) > 0.5
        verdict = judge(alignment, view, view, calibration)
        if is_known or not _is_copy(verdict, view):
            continue
        explained[ours] = explained[theirs] = True
        box = _box(view, ours)
        sim = _similarity(view.within(box), view.within(_box(view, theirs)), recipe)
        verdict = verdict._replace(relation=Relation.SHARED_PART)
        evidence = evidence_of(verdict, view._replace(box=box), view, sim)
        found.append(Match(MatchKey(image_id, image_id, len(found) + 1), evidence, [*box]))
    return found


def _seeds(view: View, recipe: Recipe) -> np.ndarray:
    """Pairs of like triangles in different places, the closest codes first."""
    constellation = _constellation(view, recipe)
    probes = constellation.probes(_PROBES * recipe.settings.triangles, TOLERANCES.angle).signatures
    every = constellation.stored(len(constellation.triangles.corners))
    probed, hit = pairs_within(probes, every, TOLERANCES)
    order = np.argsort(code_distances(probes["code"][probed], every["code"][hit]))
    seeds = seeds_of(probes[probed[order]], every[hit[order]])
    return seeds[_are_apart(view, seeds[:, 0], seeds[:, 1]).all(axis=1)]


def _alignments(view: View, seeds: np.ndarray, calibration: Calibration) -> Iterator[Alignment]:
    """Grow each seed between the two sides of a line that parts its triangles.

    On the whole picture, it would slide into the alignment of each point with itself.
    """
    for _ in range(_ATTEMPTS):
        if not len(seeds):
            return
        seed, seeds = seeds[0], seeds[1:]
        here, there = view.places[seed].mean(axis=1)
        is_there = (view.places - (here + there) / 2) @ (there - here) > 0
        is_there[seed[0]], is_there[seed[1]] = False, True
        near, far = np.flatnonzero(~is_there), np.flatnonzero(is_there)
        own = np.array([[np.searchsorted(near, seed[0]), np.searchsorted(far, seed[1])]])
        for grown in alignments(view.points.take(near), view.points.take(far), own, 1, calibration):
            alike = grown.cosines >= _ALIKE
            ours, theirs = near[grown.query_rows[alike]], far[grown.image_rows[alike]]
            partners = np.full(len(view.places), -1)
            partners[ours], partners[theirs] = theirs, ours
            seeds = seeds[(partners[seeds[:, 0]] != seeds[:, 1]).all(axis=1)]
            if len(ours) >= 3:
                yield Alignment(grown.homography, ours, theirs, grown.cosines[alike])


def _is_copy(verdict: Verdict, view: View) -> bool:
    _, ours, theirs, cosines = verdict.alignment
    likeness, touching = np.median(cosines), 1 - _are_apart(view, ours, theirs).mean()
    needed = VERIFICATION.threshold / (2 if likeness >= _EXACT else 1)
    return bool(likeness >= _COPIED and verdict.strength >= needed and touching <= _MOST_TOUCHING)


def _are_apart(view: View, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    distances = np.linalg.norm(view.places[ours] - view.places[theirs], axis=-1)
    return distances > _APART * view.points.frames[ours, 2]


def _box(view: View, rows: np.ndarray) -> Box:
    x, y, width, height = map(float, cv2.boundingRect(view.places[rows]))
    return x, y, width, height


def _similarity(ours: View, theirs: View, recipe: Recipe) -> float:
    count = recipe.settings.triangles
    stored = _constellation(theirs, recipe).stored(count)
    return _constellation(ours, recipe).similarity(stored, count, TOLERANCES)


def _constellation(view: View, recipe: Recipe) -> Constellation:
    return Constellation(view.points, recipe.vocabulary, extractor_of(recipe.settings).calibration)
