import numpy as np

from retrieval.pictures.samples import paint, turned_crop


def test_a_scene_is_determined_by_its_number():
    assert np.array_equal(paint("balloons", 1), paint("balloons", 1))
    assert not np.array_equal(paint("balloons", 1), paint("balloons", 5))


def test_mirroring_a_crop_and_turning_it_clockwise_gives_the_picture_back():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    crop, outline = turned_crop(pixels, (15, 10), (8, 4), 90)
    assert np.array_equal(np.rot90(np.fliplr(crop), -1), pixels[6:14, 13:17])
    np.testing.assert_allclose(outline, [(17, 14), (17, 6), (13, 6), (13, 14)])
