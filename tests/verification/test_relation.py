import numpy as np
import pytest

from retrieval.features.keypoints import Points
from retrieval.features.views import View
from retrieval.verification.alignment import Alignment
from retrieval.verification.relation import relation_of


@pytest.mark.parametrize(
    ("size", "rows"),
    [
        ((2200, 2700), [(0.9999991, 7e-07, 0), (-1e-07, 0.9999992, 0.0005)]),
        ((2600, 1600), [(0.9999996, 1e-07, 0), (1e-07, 1.0000004, 0.0003)]),
    ],
)
def test_a_copy_whose_edges_all_but_coincide_is_the_same(size, rows):
    count = 400
    frames = np.float32(np.random.default_rng(0).random((count, 4)) * (*size, 0, 0) + (0, 0, 9, 0))
    ones, every = np.ones(count, np.float32), np.arange(count)
    points = Points(frames, np.zeros((count, 32), np.int8), ones, ones, np.zeros(count, np.uint8))
    view = View(points, (0, 0, *size))
    alignment = Alignment(np.array([*rows, (0, 0, 1)]), every, every, ones)
    assert relation_of(alignment, view, view) == "same"
