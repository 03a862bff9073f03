import numpy as np
from skimage.graph import RAG

from retrieval.regions.segmentation import segment
from retrieval.regions.topology import adjacency_matrix, find_neighbours, find_parents
from tests.libraries import pixels


def parents(*rows):
    labels = np.array([[int(digit) for digit in row] for row in rows], np.uint8)
    return find_parents(labels, find_neighbours(labels, int(labels.max()) + 1)).tolist()


def test_neighbours_agree_with_scikit_image():
    labels = segment(pixels(3).copy())
    count = int(labels.max()) + 1
    ours = np.argwhere(np.triu(adjacency_matrix(find_neighbours(labels, count), count)))
    assert ours.tolist() == sorted(sorted(edge) for edge in RAG(labels, connectivity=1).edges)


def test_the_parent_is_the_innermost_surrounding_region():
    assert parents(
        "2222222224",
        "2000000024",
        "2011330024",
        "2000000024",
        "2222222224",
    ) == [2, 0, -1, 0, -1]


def test_a_region_between_two_others_or_on_the_rim_has_no_parent():
    assert parents(
        "00011",
        "00211",
        "03011",
    ) == [-1, -1, -1, -1]
