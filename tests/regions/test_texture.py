import mahotas.features.texture as oracle
import numpy as np
import pytest

from retrieval.regions.texture import GREY_LEVELS, haralick
from tests.libraries import pixels

GREY = pixels(0)[:40, :50, 0].copy()
LABELS = (np.hypot(*np.ogrid[-20:20, -20:30]) < 15).astype(np.uint8)


def matrices(region):
    """mahotas's counts, with the pixels of other regions set to a level that is then cut off."""
    levels = np.where(region == LABELS, GREY // (256 // GREY_LEVELS) + 1, 0).astype(np.uint8)
    return [oracle.cooccurence(levels, direction)[1:, 1:].copy() for direction in range(4)]


@pytest.mark.parametrize("region", [0, 1])
def test_thirteen_measures_agree_with_mahotas(region):
    expected = oracle.haralick_features(matrices(region), use_x_minus_y_variance=True)
    assert haralick(GREY, LABELS, 2)[region, :, :13] == pytest.approx(expected)


def test_the_fourteenth_is_the_root_of_the_second_eigenvalue_of_q():
    for ours, counts in zip(haralick(GREY, LABELS, 2)[0], matrices(0), strict=True):
        used = counts.any(axis=0)
        p = counts[used][:, used] / counts.sum()
        q = np.einsum("ik,jk,i,k->ij", p, p, 1 / p.sum(1), 1 / p.sum(0))
        assert ours[13] == pytest.approx(np.sqrt(np.sort(np.linalg.eigvals(q).real)[-2]))


def test_a_flat_line_has_finite_measures():
    measures = haralick(np.full((1, 9), 200, np.uint8), np.zeros((1, 9), np.uint8), 1)[0]
    assert np.isfinite(measures).all()
    assert (measures[:, :3] == [1, 0, 1]).all()
    assert (measures == measures[0]).all()
