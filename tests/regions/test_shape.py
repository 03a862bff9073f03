import mahotas
import numpy as np
import pytest

from retrieval.regions.shape import ORDERS, zernike

ELL = np.zeros((30, 40), np.uint8)
ELL[4:25, 6:12] = ELL[19:25, 6:30] = 1


def moments(labels):
    centres = [np.argwhere(labels == region).mean(axis=0)[::-1] for region in (0, 1)]
    return zernike(np.ascontiguousarray(labels), np.array(centres))[1]


def test_agrees_with_mahotas():
    points = np.argwhere(ELL)
    radius = np.linalg.norm(points - points.mean(axis=0), axis=1).max() + 0.5
    expected = mahotas.features.zernike_moments(ELL, radius, degree=6)
    assert len(ORDERS) == 13
    assert moments(ELL) == pytest.approx(expected[2:15], abs=1e-6)


def test_survives_rotation_mirroring_and_scale():
    assert moments(np.rot90(ELL)) == pytest.approx(moments(ELL))
    assert moments(ELL[::-1]) == pytest.approx(moments(ELL))
    assert moments(ELL.repeat(3, 0).repeat(3, 1)) == pytest.approx(moments(ELL), abs=0.02)
