"""The paper's 133 features of a region: colour, texture and shape."""

import cv2
import numpy as np

from retrieval.regions.shape import zernike
from retrieval.regions.texture import DIRECTIONS, MEASURES, haralick

COLOUR = slice(0, 64)
TEXTURE = slice(64, 120)
SHAPE = slice(120, 133)
FEATURES = SHAPE.stop

# Lightness and the two opponent colours. The 64 bins alone are too coarse to compare regions by.
_OPPONENTS = np.array([[1, 1, 1], [6, -6, 0], [3, 3, -6]], np.float32).T / 192

LOOK_PARTS = {"bins": 64, "texture": len(MEASURES), "shape": 13, "mean colour": 3}
"""The columns of `looks`."""


def region_features(pixels: np.ndarray, labels: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """One float16 row of 133 for each region. `centres` is as `zernike` takes it."""
    count = len(centres)
    features = np.empty((count, FEATURES), np.float16)
    features[:, COLOUR] = colour_shares(pixels, labels, count)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    features[:, TEXTURE] = haralick(grey, labels, count).reshape(count, -1)
    features[:, SHAPE] = zernike(labels, centres)
    return features


def colour_shares(pixels: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """The share of each region in each of 64 bins: the top two bits of red, green and blue."""
    top = pixels >> 6
    bins = top[..., 0] * 16 + top[..., 1] * 4 + top[..., 2]
    counts = np.bincount((labels.astype(np.intp) * 64 + bins).ravel(), minlength=count * 64)
    counts = counts.reshape(count, 64)
    return counts / counts.sum(axis=1, keepdims=True)


def balance(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Features in which Euclidean distance is meaningful: Hellinger's for the colour bins."""
    values = features.astype(np.float32)
    values[:, COLOUR] = np.sqrt(values[:, COLOUR])
    return values * weights


def looks(features: np.ndarray, colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What regions are matched by: balanced features, and the mean RGB `colours`.

    Texture is pooled over the four directions, so that nothing here changes with rotation.
    """
    values = balance(features, weights)
    by_direction = values[:, TEXTURE].reshape(-1, len(DIRECTIONS), len(MEASURES))
    texture = by_direction.sum(axis=1) / len(DIRECTIONS) ** 0.5
    return np.hstack([values[:, COLOUR], texture, values[:, SHAPE], colours @ _OPPONENTS])
