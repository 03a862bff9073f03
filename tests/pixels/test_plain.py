import numpy as np
import pytest
from PIL import Image, ImageFilter

from retrieval.pictures.decoding import decode, from_array
from retrieval.pixels.geometry import TURNS
from retrieval.pixels.plain import check_plain


def sky(sun=(280, 150), glow=90):
    y, x = np.mgrid[:225, :400]
    pixels = np.dstack([60 + y / 2, 110 + y / 3 + x / 20, 200 - y / 3])
    pixels += glow * np.exp(-((x - sun[0]) ** 2 + (y - sun[1]) ** 2) / 2500)[..., None]
    return pixels.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("turn", TURNS)
def test_a_turned_and_compressed_sky_is_the_same(darkroom, turn):
    copy = Image.fromarray(turn.of(np.asarray(Image.fromarray(sky()).resize((240, 135)))))
    checked = check_plain(from_array(sky()), decode(darkroom.jpeg(copy, 60)))
    assert checked.same
    assert checked.homography == pytest.approx(turn.homography((400, 225), copy.size))


def test_a_blur_is_paired_with_its_copy_and_no_other(darkroom):
    one, other = (darkroom.photo(n).filter(ImageFilter.GaussianBlur(15)) for n in (1, 2))
    assert check_plain(decode(darkroom.file(one)), decode(darkroom.jpeg(one, 75))).same
    assert check_plain(decode(darkroom.file(one)), decode(darkroom.file(other))) is None


def test_a_sun_that_has_moved_is_not_the_same():
    checked = check_plain(from_array(sky()), from_array(sky(sun=(286, 150))))
    assert checked is None or not checked.same


@pytest.mark.parametrize("ground", [np.full((225, 400, 3), 240), sky(glow=0)])
def test_blank_pictures_are_paired_only_if_their_pixels_are_equal(ground):
    random = np.random.default_rng(0)
    one, other = ((ground + random.normal(0, 1, ground.shape)).astype(np.uint8) for _ in range(2))
    assert check_plain(from_array(one), from_array(other)) is None
    assert check_plain(from_array(one), from_array(one.copy())).same
