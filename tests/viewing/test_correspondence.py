from types import SimpleNamespace

import numpy as np

from retrieval.viewing.correspondence import matched_triangles


def test_triangles_need_three_verified_corners_and_a_place_of_their_own():
    places = np.float32([(0, 0), (10, 0), (0, 10), (2, 2), (9, 9), (50, 50)])
    evidence = SimpleNamespace(points=np.hstack([-places, places])[:5])
    inner, large, neighbour, unverified = [0, 1, 3], [0, 1, 2], [1, 2, 4], [1, 4, 5]
    triangles = places[[inner, unverified, neighbour, large]]
    assert matched_triangles(evidence, triangles) == [large, neighbour]
