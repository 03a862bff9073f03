import math

import numpy as np
import pytest
from skimage.measure import label

from retrieval.regions import segmentation
from retrieval.regions.segmentation import MAX_REGIONS, MIN_SHARE, segment, thumbnail
from tests.libraries import pixels
from tests.scenes import BLUE, RED, canvas


def plain_srm(picture):
    """Eq. 1 to 4 with sets of pixels, and then small regions merged in the same order."""
    height, width, _ = picture.shape
    colours, count = picture.reshape(-1, 3).astype(float), height * width
    pairs = [
        (p, q)
        for p in range(count)
        for q in (p + 1, p + width)
        if q < count and (q == p + width or q % width)
    ]
    pairs.sort(key=lambda pair: np.abs(colours[pair[0]] - colours[pair[1]]).max())

    def bound(region):
        logs = min(256, region.sum()) * math.log(region.sum() + 1) + 2 * math.log(6 * count)
        return 256 * math.sqrt(logs / (2 * segmentation.COMPLEXITY * region.sum()))

    def similar(a, b):
        difference = np.abs(colours[a].mean(0) - colours[b].mean(0)).max()
        return difference <= math.hypot(bound(a), bound(b))

    labels = np.arange(count)
    for merges in similar, lambda a, b: min(a.sum(), b.sum()) < MIN_SHARE * count:
        for p, q in pairs:
            a, b = labels == labels[p], labels == labels[q]
            if labels[p] != labels[q] and merges(a, b):
                labels[b] = labels[p]
    return labels


def test_agrees_with_a_plain_version():
    picture = pixels(1)[:28:, :32].copy()
    ours, plain = segment(picture, max_regions=200).ravel(), plain_srm(picture)
    assert len(set(zip(ours, plain, strict=True))) == len(set(ours)) == len(set(plain)) > 3


def test_finds_noisy_shapes_and_drops_specks():
    picture, expected = canvas((128, 128, 128), 60, 40), np.zeros((40, 60))
    picture[5:25, 5:30], expected[5:25, 5:30] = RED, 1
    picture[28:36, 40:55], expected[28:36, 40:55] = BLUE, 2
    picture[2:4, 50:52] = RED
    noise = np.random.default_rng(0).integers(-12, 13, picture.shape)
    assert np.array_equal(segment((picture + noise).astype(np.uint8)), expected)


@pytest.mark.parametrize("seed", range(4))
def test_regions_are_few_connected_and_in_order_of_size(seed):
    labels = segment(thumbnail(pixels(seed)))
    sizes = np.bincount(labels.ravel())
    assert MAX_REGIONS // 2 < len(sizes) <= MAX_REGIONS
    assert list(sizes) == sorted(sizes, reverse=True)
    assert sizes[-1] >= MIN_SHARE * labels.size
    assert label(labels + 1, connectivity=1).max() == len(sizes)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9000), (9000, 2), (375, 500), (1500, 2000)])
def test_thumbnails_have_one_area(shape):
    small = thumbnail(np.zeros((*shape, 3), np.uint8))
    assert small[..., 0].size == pytest.approx(segmentation.WORKING_PIXELS, rel=0.02)
