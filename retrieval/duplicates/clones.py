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
_SEEDS = 30
_APART = 4.0  # sizes; nearer points describe the same pixels
_MOST_OVERLAP = 0.2  # of an area with its clone; a symmetrical thing lies on its own mirror image
_LIKENESS = 0.93  # the median cosine; things that only look alike stay below


def find_clones(image_id: int, view: View, index: Index) -> list[Match]:
    # That a point occurs twice is what is being looked for, so only further repeats count.
    view = view._replace(points=view.points._replace(repeats=(view.points.repeats - 1).clip(1)))
    seeds = _seeds(view, index)
    found: list[Match] = []
    explained = np.zeros(len(view.places), bool)
    for alignment in alignments(view.points, view.points, seeds, _SEEDS):
        ours, theirs = alignment.query_rows, alignment.image_rows
        is_known = min(explained[ours].mean(), explained[theirs].mean()) > 0.5
        if is_known or not _is_clone(alignment, view):
            continue
        verdict = judge(alignment, view, view)
        if verdict.relation:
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
    ours, theirs = view.points.frames[seeds[:, 0]], view.points.frames[seeds[:, 1]]
    distances = np.linalg.norm(ours[..., :2] - theirs[..., :2], axis=2)
    return seeds[(distances > _APART * ours[..., 2]).all(axis=1)]


def _is_clone(alignment: Alignment, view: View) -> bool:
    if np.median(alignment.cosines) < _LIKENESS:
        return False
    ours, theirs = (
        cv2.convexHull(view.places[rows]) for rows in (alignment.query_rows, alignment.image_rows)
    )
    overlap, _ = cv2.intersectConvexConvex(ours, theirs)
    return overlap <= _MOST_OVERLAP * cv2.contourArea(ours)


def _box(view: View, rows: np.ndarray) -> Box:
    x, y, width, height = map(float, cv2.boundingRect(view.places[rows]))
    return x, y, width, height


def _similarity(ours: View, theirs: View, index: Index) -> float:
    count = index.settings.triangles
    stored = Constellation(theirs.points, index.vocabulary).stored(count)
    return Constellation(ours.points, index.vocabulary).similarity(stored, count, TOLERANCES)
