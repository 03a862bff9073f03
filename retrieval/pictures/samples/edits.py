"""Ways in which pictures get reused."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps


def turned_crop(
    pixels: np.ndarray,
    centre: tuple[float, float],
    size: tuple[int, int],
    rotation: float,
    mirrored: bool = True,
    scale: float = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """A crop of this width and height, and the outline that a search for it should report.

    `rotation`, `mirrored` and `scale` take the crop back into the picture, as in a result.
    """
    cos, sin = np.cos(np.radians(rotation)), np.sin(np.radians(rotation))
    linear = scale * np.array([(cos, -sin), (sin, cos)]) * (-1 if mirrored else 1, 1)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * size
    outline = (corners - np.divide(size, 2)) @ linear.T + centre
    # OpenCV counts from a pixel's centre, and outlines from its corner.
    to_picture = np.column_stack([linear, outline[0] + linear @ (0.5, 0.5) - 0.5])
    crop = cv2.warpAffine(pixels, to_picture, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    return crop, outline


def postcard(pixels: np.ndarray, greeting: str) -> np.ndarray:
    """The picture reduced, in sepia, and pasted askew on a card."""
    sepia = ImageOps.colorize(Image.fromarray(pixels).convert("L"), "#2b1a10", "#fff1d6")
    framed = ImageOps.expand(ImageOps.contain(sepia, (780, 520)), 14, "white").convert("RGBA")
    askew = framed.rotate(5, Image.Resampling.BICUBIC, expand=True)
    card = Image.new("RGB", (1080, 720), "#c8553d")
    card.paste(askew, ((card.width - askew.width) // 2, 20), askew)
    font = ImageFont.load_default(44)
    ImageDraw.Draw(card).text((card.width - 110, 685), greeting, "#fff1d6", font, anchor="rs")
    return np.asarray(card)
