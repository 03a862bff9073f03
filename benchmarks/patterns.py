"""Pictures that repeat themselves, which tempt a matcher to see what is not there."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 800, 600

# Few words, so that unrelated pages share many of them, and some whole phrases.
_WORDS = (
    "the of and to in is that for it as with was on be by at this have from or one had not but "
    "what all were when there can an which their said if will each about how up out them then "
    "many some these would other into has more two like time could make than first been its who "
    "now people made over down only find water little very after called just where most know "
    "through different following important government information development understanding"
).split()


def checkerboard(random):
    rows, columns = np.indices((2 * HEIGHT, 2 * HEIGHT)) // random.integers(20, 80)
    return _photographed(np.where((rows + columns) % 2, 225.0, 30.0), random)


def brick_wall(random):
    course = random.integers(18, 40)
    y, x = np.indices((2 * HEIGHT, 2 * HEIGHT))
    x = x + y // course % 2 * course * 3 // 2
    bricks = random.normal(110, 15, (100, 100))[y // course, x // (3 * course)]
    return _photographed(np.where((y % course < 4) | (x % (3 * course) < 4), 205, bricks), random)


def page_of_text(random):
    page = Image.new("RGB", (HEIGHT * 3 // 2, WIDTH * 3 // 2), "white")
    lines = [" ".join(random.choice(_WORDS, 20))[:76] for _ in range(34)]
    ImageDraw.Draw(page).text(
        (60, 60), "\n".join(lines), "black", ImageFont.load_default(22), spacing=10
    )
    return np.asarray(page)


def blank_frame(random):
    shading = np.linspace(0, random.uniform(0, 40), 2 * HEIGHT) + random.uniform(0, 215)
    return _photographed(np.tile(shading, (2 * HEIGHT, 1)), random)


def watermarked(pixels):
    """With a badge in one corner and a caption along the bottom."""
    picture = Image.fromarray(pixels)
    pen, (width, height) = ImageDraw.Draw(picture), picture.size
    pen.ellipse((8, 8, 78, 78), "white", "black", 3)
    pen.regular_polygon((43, 43, 28), 3, 20, "crimson")
    pen.text((43, 43), "R&Q", "black", ImageFont.load_default(24), anchor="mm")
    pen.rectangle((0, height - 34, width, height), "black")
    pen.text((6, height - 30), "Sample Pix, No. 4287", "white", ImageFont.load_default(22))
    return np.asarray(picture)


def line_art(pixels):
    larger = cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    lines = cv2.dilate(cv2.Canny(cv2.GaussianBlur(larger, (0, 0), 3), 15, 40), np.ones((2, 2)))
    return np.dstack([255 - lines] * 3)


def _photographed(grey, random):
    turn = cv2.getRotationMatrix2D((HEIGHT, HEIGHT), random.uniform(-8, 8), 1)
    turn[:, 2] -= (HEIGHT - WIDTH / 2, HEIGHT / 2)
    seen = cv2.GaussianBlur(cv2.warpAffine(grey, turn, (WIDTH, HEIGHT)), (0, 0), 0.8)
    return np.dstack([np.uint8((seen + random.normal(0, 2, seen.shape)).clip(0, 255))] * 3)
