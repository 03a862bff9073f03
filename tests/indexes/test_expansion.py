from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from retrieval.features.calibration import HESSIAN_1
from retrieval.features.extractors import default_vocabulary, extract
from retrieval.features.views import View
from retrieval.indexes.triangles.expansion import expand_query
from retrieval.indexes.triangles.matching import Candidate
from retrieval.pictures.samples import paint
from retrieval.settings import IndexSettings
from retrieval.verification.alignment import Alignment
from retrieval.verification.verdicts import Verdict

SETTINGS = IndexSettings()


@pytest.fixture(scope="module")
def view():
    return View.of(extract(paint("harbour", 7)[200:500, 400:800], SETTINGS), 400, 300)


def match(view, strength, relation="shared_part"):
    """The middle of the view, which lies `strength` pixels further right than in the query."""
    rows = np.flatnonzero(view._replace(box=(100, 75, 200, 150)).holds(view.places))
    shift = np.array([(1, 0, strength), (0, 1, 0), (0, 0, 1.0)])
    alignment = Alignment(shift, rows, rows, np.ones(len(rows)))
    return Candidate(0, view, Verdict(alignment, np.array([strength]), relation))


def passes_after(view, matches, wanted=20, is_about_a_part=True):
    made = []
    expand_query(
        SimpleNamespace(
            query=view,
            matches=dict(enumerate(matches)),
            wanted=wanted,
            is_about_a_part=is_about_a_part,
            calibration=HESSIAN_1,
            constellation=SimpleNamespace(vocabulary=default_vocabulary(SETTINGS)),
            prober=SimpleNamespace(settings=SETTINGS, choose=lambda seen, n: seen.probes(50, 12)),
            probe_pass=lambda probes, expansion: made.append((probes, expansion)),
        )
    )
    return made


def test_the_strongest_and_weakest_matches_give_the_points_around_their_pairs(view):
    matches = [match(view, strength) for strength in (50, 30, 70, 40, 60)]
    paired = view.places[matches[0].verdict.alignment.image_rows]
    hull = cv2.convexHull(paired.mean(axis=0) + 1.2 * (paired - paired.mean(axis=0)))
    around = [xy for xy in view.places.tolist() if cv2.pointPolygonTest(hull, xy, False) >= 0]
    passes = passes_after(view, matches)
    for (probes, points), shift in zip(passes, (70, 30, 60, 40), strict=True):
        assert points.frames[:, :2] == pytest.approx(np.subtract(around, (shift, 0)), abs=1e-3)
        assert probes.pivots.min() >= len(view.places)


def test_there_is_no_expansion_unless_a_part_recurs_and_more_are_wanted(view):
    assert not passes_after(view, [match(view, 30), match(view, 90, "inside")])
    assert not passes_after(view, [match(view, 30), match(view, 40)], wanted=2)


def test_a_scene_is_expanded_only_while_that_finds_more(view):
    matches = [match(view, strength) for strength in (50, 30, 70)]
    assert len(passes_after(view, matches, is_about_a_part=False)) == 1
