"""Similarities that may take an area of a picture onto its clone.

Each point is paired with its likest elsewhere in the picture. A pair gives a whole similarity, by
its places, sizes and angles, so a smooth area needs only one or two points to be proposed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from retrieval.compiled import kernel
from retrieval.features.descriptors import EVEN, LENGTH
from retrieval.features.keypoints import Points
from retrieval.verification.alignment import Alignment


class ProposalOptions(NamedTuple):
    """Which pairs are made, and when two agree. The kernels below compile these in."""

    apart: float = 6.0
    """Points within this many sizes of each other describe the same pixels."""
    min_cosine: float = 0.86
    """Two points are paired only if their descriptors' cosine is above this."""
    most_pairs: int = 1500
    """Only so many of the closest pairs are kept."""
    max_scale: float = 2.2
    """The most by which a clone may be larger or smaller."""
    reach: float = 30.0
    """A pair supports those within this many sizes."""
    drift: float = 0.2
    """It may lie half a size, and this share of their distance, from where the other puts it."""
    tolerance: float = 0.35
    """Their similarities may differ by this share, in turn and scale together."""


PROPOSALS = ProposalOptions()

_BLOCK = 128  # rows of products at a time, which stay in the cache


def proposals(points: Points) -> Iterator[Alignment]:
    """Alignments of a picture with itself, the best supported first. No pair is in two of them."""
    ours, theirs, hands, cosines = _pairs(points)
    x, y, size, angle = points.frames.T.astype(float)
    here, there = hands * x[ours] + 1j * y[ours], x[theirs] + 1j * y[theirs]
    turns = angle[theirs] - np.where(hands > 0, angle[ours], np.pi - angle[ours])
    factors = size[theirs] / size[ours] * np.exp(1j * turns)
    agreement = _agreement(here, there, factors, hands, size[theirs])
    weights = -np.log(1.01 - np.minimum(cosines, 1)) - 1.5
    weights /= np.sqrt(np.maximum(points.burstiness[ours] - 1, 1))

    is_left = np.ones(len(ours), bool)
    for pivot in np.argsort(-(agreement @ weights.astype(np.float32) + weights)):
        if not is_left[pivot]:
            continue
        rows = np.append(pivot, np.flatnonzero(is_left & (agreement[pivot] > 0)))
        factor, shift = _fitted(here[rows], there[rows], factors[pivot], size[theirs[pivot]])
        # A mirroring or a half turn also takes the clone back to its source.
        is_open = is_left & (abs(here - here[pivot]) < abs(there - here[pivot]))
        for _ in range(3):  # Further pairs come within reach as the fit improves.
            slack = 1 + size[theirs] / 2 + 0.02 * abs(there - there[pivot])
            fits = (abs(factor * here + shift - there) < slack) & (hands == hands[pivot])
            fits &= abs(factors / factor - 1) < PROPOSALS.tolerance
            rows = np.union1d(pivot, np.flatnonzero(fits & is_open))
            factor, shift = _fitted(here[rows], there[rows], factor, size[theirs[pivot]])
        is_left[rows] = is_left[(rows + len(ours) // 2) % len(ours)] = False
        a, b, hand = factor.real, factor.imag, hands[pivot]
        similarity = np.array([[hand * a, -b, shift.real], [hand * b, a, shift.imag], [0, 0, 1]])
        rows = np.append(pivot, rows[rows != pivot])
        yield Alignment(similarity, ours[rows], theirs[rows], cosines[rows])


def _fitted(
    here: np.ndarray, there: np.ndarray, guess: complex, size: float
) -> tuple[complex, complex]:
    """The least-squares factor and shift. The guess counts as a pair a few sizes long."""
    ours, theirs, prior = here - here.mean(), there - there.mean(), (2 * size) ** 2
    factor = (np.vdot(ours, theirs) + prior * guess) / (np.vdot(ours, ours).real + prior)
    return factor, there.mean() - factor * here.mean()


def _pairs(points: Points) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Both rows of each pair, -1 if it mirrors or else 1, and its cosine. Then each reversed."""
    count, unit = len(points.frames), points.descriptors.astype(np.float32) / LENGTH
    even, odd = np.ascontiguousarray(unit[:, :EVEN]), np.ascontiguousarray(unit[:, EVEN:])
    partners, columns = np.empty(count, np.intp), points.frames.T.copy()
    for first in range(0, count, _BLOCK):
        block = slice(first, first + _BLOCK)
        _choose(even[block] @ even.T, odd[block] @ odd.T, columns, first, partners[block])
    both = np.column_stack([np.arange(count), partners])[partners >= 0]
    ours, theirs = np.unique(np.sort(both, axis=1), axis=0).T
    turned = (odd[ours] * odd[theirs]).sum(axis=1)
    cosines = (even[ours] * even[theirs]).sum(axis=1) + abs(turned)
    best = np.argsort(-cosines)[: PROPOSALS.most_pairs]
    hands = np.where(turned[best] < 0, -1, 1)
    ours, theirs = np.append(ours[best], theirs[best]), np.append(theirs[best], ours[best])
    return ours, theirs, np.tile(hands, 2), np.tile(cosines[best], 2)


@kernel
def _choose(
    even: np.ndarray, odd: np.ndarray, columns: np.ndarray, first: int, partners: np.ndarray
) -> None:
    """Each point's likest elsewhere, or -1, from the half products of its descriptor."""
    x, y, size = columns[0], columns[1], columns[2]
    for n in range(len(partners)):
        own, best, partners[n] = first + n, np.float32(PROPOSALS.min_cosine), -1
        for other in range(len(x)):
            cosine = even[n, other] + abs(odd[n, other])
            if cosine <= best:
                continue
            smaller, larger = min(size[own], size[other]), max(size[own], size[other])
            distance = np.hypot(x[own] - x[other], y[own] - y[other])
            if distance > PROPOSALS.apart * larger and larger < PROPOSALS.max_scale * smaller:
                best, partners[n] = cosine, other


@kernel
def _agreement(
    here: np.ndarray, there: np.ndarray, factors: np.ndarray, hands: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """(n, n): how far the pair of each column supports the similarity of each row, from 0 to 1."""
    agreement = np.zeros((len(here), len(here)), np.float32)
    for a in range(len(here)):
        for b in range(len(here)):
            step, size = there[b] - there[a], max(sizes[a], sizes[b])
            squared = step.real**2 + step.imag**2
            if hands[a] != hands[b] or squared > (PROPOSALS.reach * size) ** 2:
                continue
            distance, error = np.sqrt(squared), factors[a] * (here[b] - here[a]) - step
            if error.real**2 + error.imag**2 > (size / 2 + PROPOSALS.drift * distance) ** 2:
                continue
            if abs(factors[b] / factors[a] - 1) < PROPOSALS.tolerance:
                agreement[a, b] = min(distance / (3 * size), 1)
    return agreement
