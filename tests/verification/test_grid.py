import numpy as np
import pytest

from retrieval.verification.grid import grid_of


@pytest.mark.parametrize(
    ("count", "width", "height"), [(0, 1, 1), (1, 0, 0), (500, 640, 480), (300, 40_000, 3)]
)
def test_each_point_is_listed_once_in_its_own_cell(count, width, height):
    frames = (np.random.default_rng(0).random((count, 4)) * (width, height, 1, 1)).astype("f4")
    side, starts, rows = grid_of(frames)
    assert sorted(rows) == list(range(count))
    for row, (x, y) in enumerate(frames[:, :2].tolist()):
        line, cell = int(y / side), int(x / side)
        assert row in rows[starts[line, cell] : starts[line, cell + 1]]
