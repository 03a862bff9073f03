"""The evidence for two pictures, with no database."""

import os

import numpy as np

from retrieval.errors import RetrievalError
from retrieval.features.calibration import Calibration
from retrieval.features.extractors import default_vocabulary, extractor_of
from retrieval.features.views import View
from retrieval.indexes.query import Query, name_of, open_query, view_of
from retrieval.results import Comparison, Status, TooLittleDetail
from retrieval.settings import Box, Detail, IndexSettings, SearchOptions
from retrieval.triangles.indexing import Constellation
from retrieval.triangles.shortlist import seeds_of
from retrieval.triangles.similarity import pairs_within
from retrieval.verification.verdicts import evidence_of, identity, require_detail, verify

Given = str | os.PathLike[str] | bytes | np.ndarray

_PROBES = 30_000  # far more than a search makes, since they are looked up in memory


def compare(
    a: Given,
    b: Given,
    *,
    region: Box | None = None,
    detail: Detail | str = Detail.HIGH,
    names: tuple[str, str] | None = None,
) -> Comparison:
    """Whether `a`, or its box `region`, appears in `b`, with the evidence.

    Each is a path, a file's bytes or an RGB array.
    """
    options, settings = SearchOptions(region=region), IndexSettings.for_detail(detail)
    tolerances = options.tolerances
    vocabulary, calibration = default_vocabulary(settings), extractor_of(settings).calibration
    names = names or (name_of(a), name_of(b))
    first, query = _opened(a, names[0], region, settings)
    second, image = _opened(b, names[1], None, settings)
    ours, theirs = (Constellation(view.points, vocabulary, calibration) for view in (query, image))

    if first.hash and first.hash == second.hash and not region:
        verdict = identity(query, calibration)
    else:
        probes = ours.probes(_PROBES, tolerances.angle).signatures
        every = theirs.stored(len(theirs.triangles.corners))
        probed, hit = pairs_within(probes, every, tolerances)
        found = verify(query, image, seeds_of(probes[probed], every[hit]), calibration)
        if not (found and found.relation):
            return _no_match(*names, query, image, calibration)
        verdict = found
    sim = ours.similarity(theirs.stored(settings.triangles), settings.triangles, tolerances)
    return Comparison(*names, Status.MATCH, evidence_of(verdict, query, image, sim))


def _opened(
    source: Given, name: str, crop: Box | None, settings: IndexSettings
) -> tuple[Query, View]:
    try:
        query = open_query(source, crop, settings)
    except RetrievalError as error:
        raise RetrievalError(f"{name}: {error}") from error
    assert query.picture
    return query, view_of(query.picture, crop, settings)


def _no_match(a: str, b: str, query: View, image: View, calibration: Calibration) -> Comparison:
    for name, view in (a, query), (b, image):
        try:
            require_detail(view, calibration)
        except TooLittleDetail as outcome:
            return Comparison(a, b, Status.TOO_LITTLE_DETAIL, message=f"{name}: {outcome}")
    return Comparison(a, b, Status.NO_MATCH)
