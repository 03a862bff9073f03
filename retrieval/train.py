"""Rewrites the shipped projection and words: `python -m retrieval.train FOLDER`.

Stored descriptors depend on the projection, so a new one needs a new EXTRACTOR_VERSION.
"""

from pathlib import Path

import numpy as np
import typer

from retrieval.pictures.decoding import decode
from retrieval.pictures.discovery import find_pictures
from retrieval.settings import IndexSettings
from retrieval.triangles import descriptors, vocabulary
from retrieval.triangles.keypoints import find_keypoints
from retrieval.triangles.training import train_projection, train_vocabulary


def train(folder: Path, words: int = 1024) -> None:
    settings = IndexSettings()
    files = [found.path.read_bytes() for found in find_pictures([folder])]
    pictures = [decode(data, settings.pixels).pixels for data in files]
    np.save(descriptors.SHIPPED_PROJECTION, train_projection(pictures))
    keypoints = np.concatenate([find_keypoints(pixels, settings) for pixels in pictures])
    vocabulary.SHIPPED_WORDS.write_bytes(train_vocabulary(keypoints, words).to_bytes())


if __name__ == "__main__":
    typer.run(train)
