"""From a picture to everything that is stored for it."""

from dataclasses import dataclass

import numpy as np

from retrieval.pictures.decoding import Picture
from retrieval.regions.graph import RegionGraph, describe_regions
from retrieval.store.index import Index
from retrieval.triangles.extractors import extract
from retrieval.triangles.indexing import stored_rows


@dataclass(frozen=True, eq=False)
class Description:
    width: int
    height: int
    keypoints: np.ndarray
    signatures: np.ndarray
    regions: RegionGraph


def describe(picture: Picture, index: Index) -> Description:
    found = extract(picture.pixels, index.settings)
    keypoints, signatures = stored_rows(
        found, picture.width, picture.height, index.vocabulary, index.settings
    )
    regions = describe_regions(picture.pixels, index.blob_vocabulary)
    return Description(picture.width, picture.height, keypoints, signatures, regions)
