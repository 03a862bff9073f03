"""The evidence for two pictures, with no database."""

import os
from dataclasses import replace

import numpy as np

from retrieval.errors import RetrievalError
from retrieval.features.calibration import Calibration
from retrieval.features.extractors import default_vocabulary, extractor_of
from retrieval.features.keypoints import Points
from retrieval.features.panels import triangle_budget
from retrieval.features.views import View
from retrieval.indexes.query import Query, name_of, open_query, view_of
from retrieval.indexes.triangles.matching import Matcher
from retrieval.indexes.triangles.probing import Allowed, Prober
from retrieval.indexes.triangles.signature_set import SignatureSet
from retrieval.pixels.settling import settle, settle_frames
from retrieval.results import Comparison, Status, TooLittleDetail
from retrieval.search.checking import specimen_of
from retrieval.search.passes import run_passes
from retrieval.search.second_stage import Scores
from retrieval.settings import Box, Detail, IndexSettings, SearchOptions, Tolerances
from retrieval.store.bulk import rows_of_columns
from retrieval.triangles.indexing import Constellation
from retrieval.verification.areas import with_areas
from retrieval.verification.verdicts import evidence_of, identity, require_detail
from retrieval.workers import one_thread_per_call

Given = str | os.PathLike[str] | bytes | np.ndarray

_ID = 0  # of the second picture, which is searched as a collection of one


@one_thread_per_call()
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

    is_identical = first.hash and first.hash == second.hash and not region
    if is_identical:
        verdict = identity(query, calibration)
    else:
        known = {_ID: image._replace(labels=theirs.labels[:, 0].copy())}
        matcher = Matcher(_prober(theirs, settings, tolerances), query, ours, 1, known=known)
        run_passes(matcher, _OnlyCandidate(), first)
        if not matcher.matches:
            pair = specimen_of(first), specimen_of(second)
            if pair[0] and pair[1] and (copy := settle_frames(pair[0], pair[1])):
                return Comparison(*names, Status.MATCH, copy.evidence)
            return _no_match(*names, query, image, calibration)
        query, verdict = matcher.query, matcher.matches[_ID].verdict
        verdict = with_areas(verdict, query, known[_ID], vocabulary, extractor_of(settings))
    stored = theirs.stored(triangle_budget(theirs.points, settings))
    sim = ours.similarity(stored, triangle_budget(ours.points, settings), tolerances)
    evidence = evidence_of(verdict, query, image, sim)
    if is_identical:
        return Comparison(*names, Status.MATCH, replace(evidence, agreement=1.0))
    if settled := settle(evidence, specimen_of(first), specimen_of(second)):
        return Comparison(*names, Status.MATCH, settled.evidence)
    return Comparison(*names, Status.NO_MATCH, message="only dust on the sensor or the lens agrees")


class _OnlyCandidate:
    """The look-alikes in a collection of one."""

    depth = 1

    def adopt(self, source_id: int) -> None:
        pass

    def gather(
        self, points: Points, votes: Scores, cheaply: bool = False, shown: Query | None = None
    ) -> list[int]:
        return [_ID]

    def scores(self, matcher: Matcher) -> Scores:
        return {_ID: 0}


def _prober(image: Constellation, settings: IndexSettings, tolerances: Tolerances) -> Prober:
    """It looks in memory, among all of the image's triangles and not only those to be stored."""
    every = image.stored(len(image.triangles.corners))
    columns = {name: every[name] for name in every.dtype.names or ()}
    rows = rows_of_columns(**columns, image_id=np.full(len(every), _ID))
    return Prober(None, settings, tolerances, Allowed(np.array([_ID]), SignatureSet(rows)))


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
