"""Deciding whether an alignment is more than chance.

Each pair of points counts for -log10 of the chance that two unrelated points at that place, size
and angle look so alike. Pairs are not independent, so that is reduced by the point's
burstiness, and divided by how many pairs describe the same pixels. The sum is the
alignment's strength; docs/benchmarks/search.md has its measured distribution under chance.
"""

from typing import NamedTuple

import numpy as np

from retrieval.compiled import kernel
from retrieval.features.calibration import Calibration
from retrieval.features.descriptors import LOOK_ALIKE, look_alikes
from retrieval.features.keypoints import Points
from retrieval.features.views import View
from retrieval.results import Evidence, TooLittleDetail
from retrieval.settings import Relation
from retrieval.verification.alignment import Alignment, alignments
from retrieval.verification.pose import outline_of, pose_of, span
from retrieval.verification.relation import relation_of


class VerificationOptions(NamedTuple):
    """What counts as a match, whatever the extractor: its calibration makes strengths alike."""

    threshold: float = 20.0
    """An alignment of this strength is a match."""
    seeds: int = 4
    """The most seeds that are grown for one image."""
    low_burstiness: int = 2
    """Up to this, a point's stored burstiness is used without counting again for its pair."""
    lattice_burstiness: int = 8
    """From this burstiness on, a pair counts for nothing."""
    detail_margin: int = 3
    """A query needs this many thresholds against itself, as an edited copy keeps a third or so."""


VERIFICATION = VerificationOptions()


class Verdict(NamedTuple):
    alignment: Alignment
    weights: np.ndarray
    """What each pair adds to the strength."""
    relation: Relation | None
    """None if the alignment could be chance."""

    @property
    def strength(self) -> float:
        return float(self.weights.sum())

    def own_strength(self, sharers: np.ndarray) -> float:
        """With each pair's weight split among the matches that pair that point of the query."""
        return float((self.weights / sharers[self.alignment.query_rows].clip(1)).sum())

    @property
    def is_whole(self) -> bool:
        return self.relation not in (None, Relation.SHARED_PART)


def verify(
    query: View,
    image: View,
    seeds: np.ndarray,
    calibration: Calibration,
    expansion: Points | None = None,
) -> Verdict | None:
    """The verdict on the best alignment that grows from the seeds, or None if none grows.

    `seeds` and `expansion` are as `alignments` takes them.
    """
    verdicts = []
    for alignment in alignments(
        query.points, image.points, seeds, VERIFICATION.seeds, calibration, expansion
    ):
        verdicts.append(judge(alignment, query, image, calibration))
        if verdicts[-1].is_whole:
            return verdicts[-1]
    # Of several shared parts the widest, since a small strong one may be a watermark.
    if parts := [verdict for verdict in verdicts if verdict.relation]:
        return max(parts, key=lambda part: part.strength * span(query, part.alignment.query_rows))
    return max(verdicts, key=lambda verdict: verdict.strength, default=None)


def judge(alignment: Alignment, query: View, image: View, calibration: Calibration) -> Verdict:
    """The weight of each of an alignment's pairs and, if they add up to a match, the relation."""
    weights = _weights(alignment, query, image, calibration)
    relation = (
        relation_of(alignment, query, image) if weights.sum() >= VERIFICATION.threshold else None
    )
    return Verdict(alignment, weights, relation)


def identity(view: View, calibration: Calibration, relation: Relation = Relation.SAME) -> Verdict:
    """The verdict on a view against itself: the strongest that any match of it can be."""
    rows = np.arange(len(view.places))
    alignment = Alignment(np.eye(3), rows, rows, np.ones(len(rows), np.float32))
    return Verdict(alignment, _weights(alignment, view, view, calibration), relation)


def require_detail(query: View, calibration: Calibration) -> None:
    """Raise TooLittleDetail if no copy could match: that is not the same as "it is not there"."""
    clear = View(query.points.take(query.points.contrast >= calibration.clear_contrast), query.box)
    if identity(clear, calibration).strength < VERIFICATION.detail_margin * VERIFICATION.threshold:
        raise TooLittleDetail(
            "too plain or too repetitive to locate; "
            "`--method similar` finds pictures that look alike"
        )


def evidence_of(verdict: Verdict, query: View, image: View, sim: float) -> Evidence:
    """A match as the user sees it, rounded. `sim` is its SIM, which is passed through."""
    assert verdict.relation
    alignment = verdict.alignment
    ours, theirs = alignment.query_rows, alignment.image_rows
    pose = pose_of(alignment, query)
    return Evidence(
        relation=verdict.relation,
        sim=round(sim, 4),
        inliers=len(ours),
        mirrored=pose.mirrored,
        rotation=round(pose.rotation, 1) + 0.0,  # adding zero turns -0.0 into 0.0
        scale=float(f"{pose.scale:.4g}"),
        outline=(outline_of(alignment, query).astype(float).round(1) + 0.0).tolist(),
        query_coverage=round(span(query, ours) / query.area, 3),
        image_coverage=round(span(image, theirs) / image.area, 3),
        homography=alignment.homography.tolist(),
        points=np.hstack([query.places[ours], image.places[theirs]]),
    )


def _weights(
    alignment: Alignment, query: View, image: View, calibration: Calibration
) -> np.ndarray:
    """What each pair of an alignment adds to its strength."""
    ours, theirs = alignment.query_rows, alignment.image_rows
    surprise = calibration.surprise(alignment.cosines)
    # A close pair is confused with fewer of a point's look-alikes than a loose one.
    bars = 1 - calibration.confusion_slack * (1 - alignment.cosines) - calibration.confusion_margin
    burstiness = _burstiness(query.points, ours, bars)
    # In a lattice, chance alone pairs hundreds of points, so they have to count for nothing.
    (rare,) = np.nonzero(burstiness < VERIFICATION.lattice_burstiness)
    burstiness = np.maximum(burstiness[rare], _burstiness(image.points, theirs[rare], bars[rare]))
    rarity = np.maximum(VERIFICATION.lattice_burstiness / burstiness - 1, 0) / (
        VERIFICATION.lattice_burstiness - 1
    )
    weights = np.zeros(len(ours), np.float32)
    overlaps = _overlaps(image.points.frames[theirs].T.copy(), rare, calibration.patch)
    weights[rare] = surprise[rare] * rarity / overlaps
    return weights


def _burstiness(points: Points, rows: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """For each row, the points of its own picture whose cosine with it is above its bar."""
    burstiness = points.burstiness[rows]
    (unsure,) = np.nonzero((burstiness > VERIFICATION.low_burstiness) & (bars > LOOK_ALIKE))
    if len(unsure):
        counts = look_alikes(points.descriptors, rows[unsure], bars[unsure])
        burstiness[unsure] = np.clip(counts, VERIFICATION.low_burstiness, burstiness[unsure])
    return burstiness


@kernel
def _overlaps(columns: np.ndarray, rows: np.ndarray, patch: float) -> np.ndarray:
    """For each row, how many points' worth of description cover its patch, its own included."""
    x, y, size = columns[0], columns[1], columns[2]
    totals = np.empty(len(rows), np.float32)
    for place, n in enumerate(rows):
        total = np.float32(0)
        for other in range(len(x)):
            smaller, larger = min(size[n], size[other]), max(size[n], size[other])
            distance = np.sqrt((x[n] - x[other]) ** 2 + (y[n] - y[other]) ** 2)
            nearness = np.float32(1) - distance / (np.float32(patch) * larger)
            total += max(nearness, np.float32(0)) * (smaller / larger) ** 2
        totals[place] = total
    return totals
