"""Query expansion: other views of an object that recurs reach images that the query does not.

Chum et al., "Total recall". Their points only find seeds; the query's own are the evidence.
"""

from typing import NamedTuple

import numpy as np

from retrieval.features.keypoints import carried
from retrieval.indexes.triangles.matching import PASSES, Candidate, Matcher
from retrieval.triangles.indexing import Constellation
from retrieval.verification.pose import among


class ExpansionOptions(NamedTuple):
    """How far a query is expanded."""

    images: int = 4
    """The most matches whose points are probed with."""
    margin: float = 1.2
    """A match gives the points within the hull of its verified ones, enlarged by this factor."""
    probes: int = 16
    """The probes for each of those points."""
    most_probes: float = 3.0
    """The most probes with one match, for each triangle that an image stores."""


EXPANSION = ExpansionOptions()


def expand_query(matcher: Matcher) -> None:
    """While a shared part recurs, make a probe pass with its points in one match after another."""
    used: set[int] = set()
    while len(used) < EXPANSION.images and len(matcher.matches) < matcher.wanted:
        parts = {id: match for id, match in matcher.matches.items() if not match.verdict.is_whole}
        if len(parts) < PASSES.min_recurrence or not parts.keys() - used:
            return
        # Alternately the clearest view, and the one that differs most.
        by_strength = sorted(parts.keys() - used, key=lambda id: parts[id].verdict.strength)
        used.add(chosen := by_strength[len(used) % 2 - 1])
        before = len(matcher.matches)
        _expand_with(matcher, parts[chosen])
        if len(matcher.matches) == before and not matcher.is_about_a_part:
            return


def _expand_with(matcher: Matcher, match: Candidate) -> None:
    alignment, places = match.verdict.alignment, match.image.places
    paired = places[alignment.image_rows]
    middle = paired.mean(axis=0)
    part = match.image.points.take(among(middle + EXPANSION.margin * (paired - middle), places))
    rows = len(matcher.query.places) + np.arange(len(part.frames))
    seen = Constellation(part, matcher.constellation.vocabulary, matcher.calibration)
    most = EXPANSION.most_probes * matcher.prober.settings.triangles
    probes = matcher.prober.choose(seen, min(EXPANSION.probes * len(rows), most)).renumbered(rows)
    matcher.probe_pass(probes, expansion=carried(part, np.linalg.inv(alignment.homography)))
