import cv2
import numpy as np
import pytest
from PIL import Image

from retrieval.pixels.agreement import only_dust
from retrieval.pixels.geometry import corners, shifting


def dusty(image):
    random = np.random.default_rng(7)
    shade = np.ones((image.height, image.width), np.float32)
    for x, y in random.integers(10, np.subtract(image.size, 10), (25, 2)).tolist():
        cv2.circle(shade, (x, y), int(random.integers(2, 6)), random.uniform(0.3, 0.7), -1)
    shade = cv2.GaussianBlur(shade, (0, 0), 1.2)
    return Image.fromarray((np.asarray(image) * shade[..., None]).astype(np.uint8))


def sky(seed):
    random = np.random.default_rng(seed)
    clouds = cv2.resize(random.normal(170, 12, (3, 4)), (640, 480), interpolation=cv2.INTER_CUBIC)
    return Image.fromarray((clouds + random.normal(0, 1.5, clouds.shape)).astype("u1")).convert(
        "RGB"
    )


@pytest.fixture(params=["sky", "tissue"])
def fields(request, darkroom):
    if request.param == "sky":
        return sky(1), sky(2)
    pale = Image.new("RGB", (640, 480), (220, 200, 215))
    return [Image.blend(darkroom.photo(n, (640, 480)), pale, 0.6) for n in (1, 2)]


def test_different_fields_with_the_same_specks_share_only_dust(darkroom, fields):
    assert only_dust(darkroom.check(*(darkroom.jpeg(dusty(field)) for field in fields)).overlay)


@pytest.mark.parametrize(("ink", "opacity"), [("black", 1), ("black", 0.3), ("white", 0.5)])
def test_a_watermark_is_not_dust(darkroom, fields, ink, opacity):
    marked = (darkroom.written(f, "Example Studio", (380, 420), 28, ink, opacity) for f in fields)
    assert not only_dust(darkroom.check(*map(darkroom.jpeg, marked)).overlay)


@pytest.mark.parametrize("shift", [0, 200])
def test_a_real_overlap_agrees_in_spite_of_dust(darkroom, shift):
    slide = darkroom.photo(3, (840, 480))
    first, second = (dusty(slide.crop((x, 0, x + 640, 480))) for x in (0, shift))
    checked = darkroom.check(darkroom.jpeg(first), darkroom.jpeg(second, 60), shifting(-shift, 0))
    assert not only_dust(checked.overlay)
    assert checked.agreement() > 0.8


def test_agreement_is_high_only_in_the_shared_area(darkroom):
    first, second = darkroom.photo(1), darkroom.photo(2)
    second.paste(first.crop((20, 30, 140, 130)), (20, 30))
    checked = darkroom.check(darkroom.jpeg(first), darkroom.jpeg(second))
    assert checked.agreement() < 0.25
    assert checked.agreement(corners((120, 100)) + np.array([20, 30])) > 0.9
    assert checked.agreement(corners((120, 100)) + np.array([250, 170])) < 0.15
