"""COIL-100 and Caltech-101, split into stored pictures and queries, and how rankings score."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from retrieval.evaluation.measures import Outcome


@dataclass(frozen=True)
class Split:
    name: str
    stored: list[Path]
    stored_classes: np.ndarray
    queries: list[Path]
    query_classes: np.ndarray

    def accuracy(self, rankings: np.ndarray) -> float:
        """1-NN accuracy. A ranking lists places in `stored`; later places are distractors."""
        return self._relevant(rankings)[:, 0].mean()

    def mean_average_precision(self, rankings: np.ndarray) -> float:
        """Right answers that would fit in a ranking but are missing count as precision 0."""
        relevant, depth = self._relevant(rankings), rankings.shape[1]
        possible = np.minimum(np.bincount(self.stored_classes)[self.query_classes], depth)
        return np.mean([each.precisions.mean() for each in map(Outcome, relevant, possible)])

    def _relevant(self, rankings: np.ndarray) -> np.ndarray:
        classes = np.append(self.stored_classes, -1)
        return classes[np.minimum(rankings, len(self.stored))] == self.query_classes[:, None]


def coil(folder: Path) -> Split:
    """18 random views of each object are queries. Tuning used the odd-numbered objects."""
    paths = sorted(folder.glob("obj*__*"))
    classes = np.array([int(re.findall(r"\d+", path.name)[0]) - 1 for path in paths])
    random, is_query = np.random.default_rng(1), np.zeros(len(paths), bool)
    for number in np.unique(classes):
        is_query[random.choice(np.flatnonzero(classes == number), 18, replace=False)] = True
    return _split("COIL-100", paths, classes, is_query)


def caltech(folder: Path) -> Split:
    """Images 3, 7, 11… of each class are queries.

    Tuning used 1, 5, 9… as queries, and the even numbers trained the shipped blobs.
    """
    paths = sorted(p for p in folder.glob("*/image_*.jpg") if p.parent.name != "BACKGROUND_Google")
    _, classes = np.unique([path.parent.name for path in paths], return_inverse=True)
    is_query = np.array([int(path.stem[-4:]) % 4 == 3 for path in paths])
    return _split("Caltech-101", paths, classes, is_query)


def _split(name: str, paths: list[Path], classes: np.ndarray, is_query: np.ndarray) -> Split:
    stored, queries = ([paths[i] for i in np.flatnonzero(part)] for part in (~is_query, is_query))
    return Split(name, stored, classes[~is_query], queries, classes[is_query])
