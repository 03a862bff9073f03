"""Visual words, which give keypoints their labels."""

from dataclasses import dataclass

import numpy as np

from retrieval.compiled import kernel
from retrieval.features.descriptors import BLOCK, DIMENSIONS, EVEN, LENGTH

# K1's radix, the paper's N_L. It is the same for every vocabulary, so that labels can be added
# without changing stored keys, and a label fits KEYPOINT's two bytes.
RADIX = 65536


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Each word stands for itself and its mirror image, which makes labels flip-invariant."""

    words: np.ndarray
    """(size, DIMENSIONS) float32 of unit length. Label n is row n - 1."""

    @property
    def size(self) -> int:
        return len(self.words)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Vocabulary":
        """The words that `to_bytes` wrote."""
        return cls(np.frombuffer(data, "<f4").reshape(-1, DIMENSIONS))

    def to_bytes(self) -> bytes:
        """The words row by row, as little-endian float32."""
        return self.words.astype("<f4").tobytes()

    def nearest(self, descriptors: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The `count` best labels of each descriptor, and their cosines with it, best first."""
        labels = np.empty((len(descriptors), count), np.int32)
        cosines = np.empty((len(descriptors), count), np.float32)
        # The even and the odd half apart, since mirroring changes the sign of the odd one.
        halves = descriptors.astype(np.float32).reshape(-1, 2, EVEN).transpose(1, 0, 2)
        words = np.ascontiguousarray(self.words.T, np.float32).reshape(2, EVEN, -1)
        for first in range(0, len(descriptors), BLOCK):
            block = slice(first, first + BLOCK)
            even, odd = halves[:, block] @ words
            _rank(even, odd, labels[block], cosines[block])
        return labels, cosines


@kernel
def _rank(even: np.ndarray, odd: np.ndarray, labels: np.ndarray, cosines: np.ndarray) -> None:
    """Fill in the best labels from each descriptor's half products with every word."""
    # A product in the high bits and its word in the low ones: an integer maximum vectorises.
    ranked = np.empty(even.shape[1], np.int32)
    for n in range(len(even)):
        for word in range(len(ranked)):
            product = even[n, word] + abs(odd[n, word])
            ranked[word] = np.int32(product * np.float32(128)) * RADIX + word
        for choice in range(labels.shape[1]):
            best = np.int32(-(2**31))
            for word in range(len(ranked)):
                best = max(best, ranked[word])
            ranked[best % RADIX] = -(2**31)
            labels[n, choice] = best % RADIX + 1
            cosines[n, choice] = best // RADIX / (128 * LENGTH)
