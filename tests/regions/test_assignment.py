from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from retrieval.regions.assignment import assign


@pytest.mark.parametrize("levels", [2, 5, 10**6])
def test_agrees_with_scipy(levels):
    random = np.random.default_rng(levels)
    costs = (random.integers(0, levels, (300, 24, 24)) / levels - 0.5).astype(np.float32)
    sizes = random.integers(1, 25, len(costs))
    for cost, size, total, columns in zip(costs, sizes, *assign(costs, sizes), strict=True):
        best = cost[linear_sum_assignment(cost[:size, :size])].sum()
        assert total == pytest.approx(best, abs=1e-4)
        assert sorted(columns[:size]) == list(range(size))
        assert cost[range(size), columns[:size]].sum() == pytest.approx(best, abs=1e-4)


def test_agrees_with_brute_force():
    costs = np.random.default_rng(0).integers(0, 9, (50, 5, 5)).astype(np.float32)
    expected = np.min([costs[:, range(5), order].sum(1) for order in permutations(range(5))], 0)
    assert np.array_equal(assign(costs, np.full(50, 5))[0], expected)
