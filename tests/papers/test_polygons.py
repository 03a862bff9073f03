import numpy as np
import pytest

from retrieval import RetrievalError
from retrieval.papers.polygons import polygon_similarity, require_room, sign_polygons
from retrieval.triangles.figures import Figure, subsets
from retrieval.triangles.similarity import Tolerances

TRAPEZIUM = [(0, 0), (2, 0), (1, 1), (0, 1)]


def signed(places, orientations, labels, degree=4):
    frames = np.column_stack([places, np.ones(len(places)), np.radians(orientations)])
    return sign_polygons(Figure(frames, np.array(labels), subsets(len(places), degree)), words=10)


def test_a_quadrilateral_has_the_seven_keys_of_equation_9():
    signatures = signed(TRAPEZIUM, [10, 170, -100, -170], [9, 7, 4, 2])
    assert signatures.tolist() == [(8631, 90, 45, 135, 180, 20, 70)]


def test_signatures_survive_turning_mirroring_and_resizing_with_tied_labels():
    random = np.random.default_rng(0)
    places, turns = random.uniform(0, 9, (8, 2)), random.uniform(0, 360, 8)
    labels = random.integers(1, 4, 8)
    before = signed(places, turns, labels, degree=5)
    after = signed(places[:, ::-1] * 3 + 7, 90 - turns, labels, degree=5)
    assert after.tolist() == before.tolist()
    assert polygon_similarity(before, after, Tolerances(0, 0)) == 1


def test_similarity_follows_equation_10_up_to_the_tolerances():
    ours = signed(TRAPEZIUM, [0, 0, 0, 0], [9, 7, 4, 2])
    theirs = ours.copy()
    theirs["k3"] += 6
    theirs["k7"] += 20
    angles, turns = (1 + 0.5 + 1) / 3, (1 + 1 + 0) / 3
    assert polygon_similarity(ours, theirs, Tolerances(12, 20)) == pytest.approx(
        (angles + turns) / 2
    )
    assert polygon_similarity(ours, theirs, Tolerances(5, 20)) == 0
    assert polygon_similarity(ours, theirs, Tolerances(12, 19)) == 0


def test_keys_that_would_overflow_are_refused():
    require_room(1000, 6)
    with pytest.raises(RetrievalError, match=r"1000\^7 keys"):
        require_room(1000, 7)
