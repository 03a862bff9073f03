"""Small pictures, and the ways in which people reuse them."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image


def photo(seed, width=280, height=210):
    """Blotches of two sizes."""
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(
            random.random((height // side, width // side, 3)),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
        for side in (7, 18)
    ]
    return (127 * sum(layers)).clip(0, 255).astype(np.uint8)


def resized(pixels, scale):
    size = round(scale * pixels.shape[1]), round(scale * pixels.shape[0])
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def pasted(part, host, x, y):
    pixels = host.copy()
    pixels[y : y + len(part), x : x + part.shape[1]] = part
    return pixels


def save(folder, **pictures):
    """Each picture as NAME.jpg."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(folder / f"{name}.jpg", quality=92)
    return folder


def name(file):
    return Path(file.path).stem


def pairs(groups):
    """What each listed pair is, by the names of its files."""
    return {
        (name(pair.a), name(pair.b)): "identical" if pair.identical else pair.evidence.relation
        for group in groups
        for pair in group.pairs
    }


def members(groups):
    return [[name(file) for file in group.members] for group in groups if group.number]
