"""A 64-bit code for each triangle, by which SQL drops most chance hits before returning them.

It holds what the signature leaves out: how each corner is turned and sized against the triangle,
and on which side of its word each descriptor lies (Jégou, Douze and Schmid, "Hamming embedding and
weak geometric consistency for large scale image search"). An anticlockwise triangle is coded as
its mirror image, so codes are flip-invariant.
"""

import numpy as np

from retrieval.compiled import kernel
from retrieval.triangles.descriptors import EVEN
from retrieval.triangles.keypoints import Points
from retrieval.triangles.vocabulary import RADIX, Vocabulary

MAX_DISTANCE = 15  # differing bits; see docs/triangles.md for what this keeps and drops

# Thermometer scales: near values differ in few bits.
_HEADINGS = np.float32(np.exp(1j * np.pi * np.arange(4) / 4).view(float).reshape(-1, 2))
_SIZES = np.float32([0.09, 0.125, 0.17])  # shares of the perimeter
_DESCRIPTOR_PAIRS = 7


def add_codes(signatures: np.ndarray, points: Points, vocabulary: Vocabulary) -> None:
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
        perimeter = np.hypot(ux, uy) + np.hypot(vx, vy) + np.hypot(ux - vx, uy - vy)
        code, labels = 0, row["k1"]
        for point in (k, j, i):
            word, descriptor = words[labels % RADIX], descriptors[point]
            labels //= RADIX
            cos, sin = np.cos(frames[point, 3]), np.sin(frames[point, 3])
            along, across = ux * cos + uy * sin, hand * (ux * sin - uy * cos)
            for n in range(len(_HEADINGS)):
                code = 2 * code + (along * _HEADINGS[n, 0] + across * _HEADINGS[n, 1] > 0)
            for share in _SIZES:
                code = 2 * code + (frames[point, 2] > share * perimeter)
            even = odd = np.float32(0)
            for axis in range(EVEN):
                even += descriptor[axis] * word[axis]
                odd += descriptor[EVEN + axis] * word[EVEN + axis]
            length = even + abs(odd)
            facing = length if odd > 0 else -length
            for axis in range(_DESCRIPTOR_PAIRS):
                code = 2 * code + (descriptor[axis] > length * word[axis])
                code = 2 * code + (hand * (descriptor[EVEN + axis] - facing * word[EVEN + axis]) > 0)
        row["code"] = code
