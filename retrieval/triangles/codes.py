"""A 64-bit code for each triangle, by which SQL drops most chance hits before returning them.

It holds what the labels leave out: on which side of its word each corner's descriptor lies (Jégou,
Douze and Schmid, "Hamming embedding and weak geometric consistency for large scale image search").
An anticlockwise triangle is coded as its mirror image, so codes are flip-invariant.
"""

import numpy as np

from retrieval.compiled import kernel
from retrieval.features.descriptors import EVEN
from retrieval.features.keypoints import Points
from retrieval.features.vocabulary import RADIX, Vocabulary

# 21 bits a corner. The first even axes all but decide the label, and have little left to tell.
_EVEN_AXES = (2, 12)
_ODD_AXES = (EVEN, EVEN + 11)


def add_codes(signatures: np.ndarray, points: Points, vocabulary: Vocabulary) -> None:
    """Fill in the `code` of SIGNATURE rows, in place, from the points at their corners."""
    _encode(signatures, points.frames, points.descriptors, vocabulary.words)


@kernel
def _encode(
    signatures: np.ndarray, frames: np.ndarray, descriptors: np.ndarray, words: np.ndarray
) -> None:
    for row in signatures:
        i, j, k = row["point_i"], row["point_j"], row["point_k"]
        ux, uy = frames[j, 0] - frames[i, 0], frames[j, 1] - frames[i, 1]
        vx, vy = frames[k, 0] - frames[i, 0], frames[k, 1] - frames[i, 1]
        hand = np.float32(1 if ux * vy > uy * vx else -1)
        code, labels = 0, row["k1"]
        for point in (k, j, i):
            word, descriptor = words[labels % RADIX], descriptors[point]
            labels //= RADIX
            even = odd = np.float32(0)
            for axis in range(EVEN):
                even += descriptor[axis] * word[axis]
                odd += descriptor[EVEN + axis] * word[EVEN + axis]
            length = even + abs(odd)
            facing = length if odd > 0 else -length
            for axis in range(_EVEN_AXES[0], _EVEN_AXES[1]):
                code = 2 * code + (descriptor[axis] > length * word[axis])
            for axis in range(_ODD_AXES[0], _ODD_AXES[1]):
                code = 2 * code + (hand * (descriptor[axis] - facing * word[axis]) > 0)
        row["code"] = code


def code_distances(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The number of bits in which each pair of int64 codes differs."""
    return np.bitwise_count((ours ^ theirs).view(np.uint64)).astype(np.uint64)
