"""The keys under which a picture is indexed, and the probes with which a query looks for it."""

from enum import IntEnum

import numpy as np

from retrieval.regions.blobs import BlobVocabulary
from retrieval.regions.summary import layouts, palettes
from retrieval.vectors.quantiser import Probe

CODE_BITS = 256

KEY = np.dtype([("cell", np.int16), ("code", np.uint8, CODE_BITS // 8)])


class Channel(IntEnum):
    """What a key describes. The value is the channel's first cell, as all share one index."""

    PALETTE = 0
    LAYOUT = 10_000
    REGION = 20_000


def index_keys(summary: np.ndarray, looks: np.ndarray, vocabulary: BlobVocabulary) -> np.ndarray:
    """One KEY for the palette, one for the layout, and one for each region."""
    keys = np.empty(2 + len(looks), KEY)
    for rows, channel, quantiser, vectors in (
        (keys[:1], Channel.PALETTE, vocabulary.palettes, palettes(summary)),
        (keys[1:2], Channel.LAYOUT, vocabulary.layouts, layouts(summary)),
        (keys[2:], Channel.REGION, vocabulary.looks, looks),
    ):
        points = quantiser.project(vectors)
        rows["cell"] = channel + quantiser.nearest_cell(points)
        rows["code"] = quantiser.encode(points)
    return keys


def picture_probes(summary: np.ndarray, vocabulary: BlobVocabulary) -> list[Probe]:
    """The two probes for a whole picture's SUMMARY: by its palette and by its layout."""
    return [
        *vocabulary.palettes.probes(palettes(summary), Channel.PALETTE),
        *vocabulary.layouts.probes(layouts(summary), Channel.LAYOUT),
    ]


def region_probes(looks: np.ndarray, vocabulary: BlobVocabulary) -> list[Probe]:
    """One probe for each region, given as a row of `looks`."""
    return vocabulary.looks.probes(looks, Channel.REGION)
