"""All that is learned about regions: the blobs, and the quantisers of the shortlist."""

from dataclasses import dataclass, fields
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from retrieval.regions.features import COLOUR, balance
from retrieval.vectors.quantiser import Quantiser, pack_halves, unpack_halves

_QUANTISERS = ("palettes", "layouts", "looks")


@dataclass(frozen=True, eq=False)
class BlobVocabulary:
    """A blob is a kind of region: a k-means cluster of the 133 features."""

    centres: np.ndarray
    """(size, 133), in balanced features."""
    weights: np.ndarray
    """(133,) As `balance` takes them."""
    palettes: Quantiser
    layouts: Quantiser
    looks: Quantiser

    @staticmethod
    @cache
    def default() -> "BlobVocabulary":
        """The vocabulary that ships with the package."""
        return BlobVocabulary.from_bytes((files(__package__) / "default_blobs.npz").read_bytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "BlobVocabulary":
        """The vocabulary that `to_bytes` wrote."""
        arrays = unpack_halves(data)
        quantisers = {
            name: Quantiser(*(arrays[f"{name}.{part.name}"] for part in fields(Quantiser)))
            for name in _QUANTISERS
        }
        return cls(arrays["centres"], arrays["weights"], **quantisers)

    def to_bytes(self) -> bytes:
        """An .npz file of the arrays, rounded to float16."""
        arrays = {"centres": self.centres, "weights": self.weights}
        for name in _QUANTISERS:
            arrays |= {f"{name}.{part}": array for part, array in vars(getattr(self, name)).items()}
        return pack_halves(arrays)

    @property
    def size(self) -> int:
        return len(self.centres)

    def typical_features(self) -> np.ndarray:
        """The centres in the features' own units."""
        features = self.centres / self.weights
        features[:, COLOUR] **= 2
        return features

    def label(self, features: np.ndarray) -> np.ndarray:
        """The nearest blob to each row of features."""
        products = balance(features, self.weights) @ self.centres.T
        return (self._squared_lengths - 2 * products).argmin(axis=1)

    @cached_property
    def _squared_lengths(self) -> np.ndarray:
        return np.square(self.centres).sum(axis=1)
