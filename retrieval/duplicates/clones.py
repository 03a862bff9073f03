"""Areas that appear twice in one picture."""

import cv2
import numpy as np

from retrieval.duplicates.pairing import TOLERANCES
from retrieval.settings import Relation
from retrieval.store.index import Index
from retrieval.store.matches import Match, MatchKey
from retrieval.triangles.alignment import Alignment, alignments
from retrieval.triangles.indexing import Constellation
from retrieval.triangles.shortlist import seeds_of
from retrieval.triangles.similarity import pairs_within
from retrieval.triangles.verification import evidence_of, judge
from retrieval.triangles.views import Box, View

MOST_CLONES = 10  # in one picture

_PROBES = 4  # for each triangle that an image stores
_SEEDS = 20
_APART = 4.0  # sizes; nearer points describe the same pixels
_ALIKE = 0.85  # a cosine; pairs below it are mostly chance, around the clone's edge
_COPIED = 0.95  # the median cosine; things that only look alike stay below it
_MOST_OVERLAP = 0.2  # of an area with its clone; a pattern runs on into its own repeat


def find_clones(image_id: int, view: View, index: Index) -> list[Match]:
    # That a point occurs twice is what is being looked for, so only further repeats count.
    view = view._replace(points=view.points._replace(repeats=(view.points.repeats - 1).clip(1)))
    found: list[Match] = []
    explained = np.zeros(len(view.places), bool)
    for grown in alignments(view.points, view.points, _seeds(view, index), _SEEDS):
        alignment = _clone_in(grown, view)
        if alignment is None:
            continue
        ours, theirs = alignment.query_rows, alignment.image_rows
        is_known = min(explained[ours].mean(), explained[theirs].mean()) > 0.5
        if is_known or not (verdict := judge(alignment, view, view)).relation:
            continue
        explained[ours] = explained[theirs] = True
        region = _box(view, ours)
        sim = _similarity(view.within(region), view.within(_box(view, theirs)), index)
        verdict = verdict._replace(relation=Relation.SHARED_PART)
        evidence = evidence_of(verdict, view._replace(box=region), view, sim)
        found.append(Match(MatchKey(image_id, image_id, len(found) + 1), evidence, [*region]))
    return found[:MOST_CLONES]


def _seeds(view: View, index: Index) -> np.ndarray:
    """Pairs of like triangles in different places."""
    constellation = Constellation(view.points, index.vocabulary)
    guesses = constellation.guesses(_PROBES * index.settings.triangles)
    probes, _ = constellation.probes(guesses, TOLERANCES.angle)
    every = constellation.stored(len(constellation.triangles.corners))
    probed, hit = pairs_within(probes, every, TOLERANCES)
    seeds = seeds_of(probes[probed], every[hit])
    return seeds[_are_apart(view, seeds[:, 0], seeds[:, 1]).all(axis=1)]


def _are_apart(view: View, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    distances = np.linalg.norm(view.places[ours] - view.places[theirs], axis=-1)
    return distances > _APART * view.points.frames[ours, 2]


def _clone_in(alignment: Alignment, view: View) -> Alignment | None:
    """The pairs that lead from an area to its clone, unless this is a pattern or a symmetry."""
    homography, ours, theirs, cosines = alignment
    alike = cosines >= _ALIKE
    # A symmetrical thing has points on its axis, which are paired with themselves.
    if (alike & ~_are_apart(view, ours, theirs)).sum() > 0.05 * alike.sum():
        return None
    # A mirroring or a half turn also leads back from the clone. Keep one direction.
    steps = view.places[theirs] - view.places[ours]
    kept = alike & (steps @ steps[np.argmax(cosines)] > 0)
    if kept.sum() < 3 or np.median(cosines[kept]) < _COPIED:
        return None
    area, clone = (cv2.convexHull(view.places[rows[kept]]) for rows in (ours, theirs))
    if cv2.intersectConvexConvex(area, clone)[0] > _MOST_OVERLAP * cv2.contourArea(area):
        return None
    return Alignment(homography, ours[kept], theirs[kept], cosines[kept])


def _box(view: View, rows: np.ndarray) -> Box:
    x, y, width, height = map(float, cv2.boundingRect(view.places[rows]))
    return x, y, width, height


def _similarity(ours: View, theirs: View, index: Index) -> float:
    count = index.settings.triangles
    stored = Constellation(theirs.points, index.vocabulary).stored(count)
    return Constellation(ours.points, index.vocabulary).similarity(stored, count, TOLERANCES)
