"""Rewrites the shipped projection and words: `python -m retrieval.train FOLDER`.

Stored descriptors depend on the projection, so first give the table of extractors a new version
with files of its own, and raise EXTRACTOR_VERSION.
"""

from pathlib import Path

import numpy as np
import typer

from retrieval.features.extractors import extract, extractor_of
from retrieval.features.training import train_projection, train_vocabulary
from retrieval.pictures.decoding import decode
from retrieval.pictures.discovery import find_pictures
from retrieval.settings import IndexSettings


def train(folder: Path, words: int = 1024) -> None:
    """Train the newest extractor's projection, and so many words, on a folder of photographs."""
    settings = IndexSettings()
    extractor = extractor_of(settings)
    assert extractor.projection_file and extractor.words_file
    files = [found.path.read_bytes() for found in find_pictures([folder])]
    pictures = [decode(data, settings.pixels).pixels for data in files]
    np.save(extractor.projection_file, train_projection(pictures))
    keypoints = np.concatenate([extract(pixels, settings) for pixels in pictures])
    extractor.words_file.write_bytes(train_vocabulary(keypoints, words).to_bytes())


if __name__ == "__main__":
    typer.run(train)
