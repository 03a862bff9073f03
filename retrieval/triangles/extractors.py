"""The table of ways from pixels to keypoints."""

import numpy as np

from retrieval.settings import Extractor, IndexSettings
from retrieval.triangles.harris import find_corners
from retrieval.triangles.keypoints import find_keypoints

_EXTRACTORS = {Extractor.HESSIAN: find_keypoints, Extractor.HARRIS: find_corners}


def extract(pixels: np.ndarray, settings: IndexSettings) -> np.ndarray:
    """Unlabelled KEYPOINT rows, best first."""
    return _EXTRACTORS[settings.extractor](pixels, settings)
