"""What the Δ-TSR paper's methods share: the query's triangles, and every hit that they have."""

import numpy as np

from retrieval.errors import RetrievalError, TooLittleDetail
from retrieval.results import Hit
from retrieval.search.query import Search
from retrieval.search.triangles import query_view
from retrieval.settings import Selection
from retrieval.store.signatures import HIT, look_up
from retrieval.triangles.figures import Figure
from retrieval.triangles.keypoints import Points
from retrieval.triangles.scoring import Scores
from retrieval.triangles.similarity import Tolerances

ANY = 360  # a tolerance that every angle is within
MOST_HITS = 4_000_000  # for one query; they take half a gigabyte on their way from the server


def query_points(search: Search) -> Points:
    points = query_view(search)[0].points
    if not len(points.frames):
        raise TooLittleDetail("no keypoints; `--method regions` finds pictures that look alike")
    return points


def query_figure(search: Search, points: Points | None = None, degree: int = 3) -> Figure:
    settings = search.index.settings
    selection = Selection.parse(search.options.selection or settings.selection)
    points = points or query_points(search)
    figure = Figure.of(points, search.index.vocabulary, selection, settings.triangles, degree)
    if not len(figure.corners):
        raise TooLittleDetail(f"no {degree} points make a polygon under --selection {selection}")
    return figure


def tolerances_of(search: Search) -> Tolerances:
    return Tolerances(search.options.angle_tolerance, search.options.orientation_tolerance)


def all_hits(search: Search, probes: np.ndarray, tolerances: Tolerances) -> np.ndarray:
    """Every allowed signature within the tolerances of each probe, as HIT rows.

    Each probe gets an equal part of the room. Those that fill theirs share what the others left.
    """
    found, waiting, room = [np.empty(0, HIT)], np.arange(len(probes)), MOST_HITS
    while len(waiting):
        share = room // len(waiting) + 1
        hits = look_up(search.connection, probes[waiting], tolerances, most=share)
        is_full = np.bincount(hits["probe"], minlength=len(waiting)) == share
        if is_full.all():
            raise RetrievalError(
                f"over {MOST_HITS:,} stored triangles resemble the query's; choose a --region, "
                "lower tolerances or a sparser --selection"
            )
        hits = hits[~is_full[hits["probe"]]]
        hits["probe"] = waiting[hits["probe"]]
        waiting, room = waiting[is_full], room - len(hits)
        if search.allowed is not None:
            hits = hits[np.isin(hits["image_id"], search.allowed)]
        found.append(hits)
    return np.concatenate(found)


def same_label_hits(search: Search, signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every allowed signature that shares its k1 with one of these, and that k1."""
    probes = signatures[np.unique(signatures["k1"], return_index=True)[1]]
    hits = all_hits(search, probes, Tolerances(ANY, ANY))
    return hits, probes["k1"][hits["probe"]]


def listed(scores: Scores, search: Search) -> list[Hit]:
    return [Hit(id, score) for id, score in scores.best(search.options.top).items()]
