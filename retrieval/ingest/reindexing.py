"""Rebuilding the triangle index with other settings or another vocabulary.

The rebuild is one transaction on the tables as they are. Searches therefore see the old index
until it commits, an interruption changes nothing, and views and grants are not disturbed.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from psycopg import Connection

from retrieval.errors import UnreadablePicture
from retrieval.ingest.pipeline import BATCH_SIGNATURES
from retrieval.pictures.decoding import decode
from retrieval.pictures.reading import read_intact
from retrieval.settings import IndexSettings, Strategy
from retrieval.store.citus import hold_searches
from retrieval.store.database import Database
from retrieval.store.duplicate_searches import search_all_again
from retrieval.store.images import delete_triangles, mark_outdated, write_triangles
from retrieval.store.index import load_index, replace_index, sole_writer
from retrieval.store.statements import statement
from retrieval.store.upkeep import build_deferred_indexes, compact, tidy
from retrieval.triangles.extractors import extract
from retrieval.triangles.indexing import stored_rows
from retrieval.triangles.keypoints import KEYPOINT
from retrieval.triangles.training import train_vocabulary
from retrieval.triangles.vocabulary import Vocabulary
from retrieval.workers import chunks, one_thread_per_call, ordered_map, worker_count

_TRAINING_IMAGES = 1000
_UNBOUNDED_BATCH = 16  # images, under a selection that takes no number of triangles


@dataclass
class ReindexReport:
    images: int = 0
    outdated: int = 0
    """Images that kept their earlier keypoints, because none of their files could be read."""


@dataclass(frozen=True)
class _Stored:
    id: int
    hash: bytes
    width: int
    height: int
    points: bytes
    outdated: bool
    locations: list[bytes]


@dataclass(frozen=True)
class _Rebuilt:
    id: int
    triangles: tuple[np.ndarray, np.ndarray]
    outdated: bool


def reindex(
    database: Database,
    detail: str | None,
    selection: str | None,
    words: int | None,
    jobs: int | None,
    progress: Callable[[int], object] | None = None,
) -> ReindexReport:
    """Rebuild with today's form of the collection's settings, but for those that are given."""
    report, jobs = ReindexReport(), worker_count(jobs)
    with database.connection() as connection:
        load_index(connection).settings.require_pixels()
        build_deferred_indexes(connection)
        with sole_writer(connection):
            index = load_index(connection)
            settings = index.settings.changed(detail, selection)
            vocabulary = index.vocabulary if words is None else _train(connection, words)
            rebuild = partial(
                _rebuild,
                settings=settings,
                vocabulary=vocabulary,
                needs_pixels=_needs_pixels(index.settings, settings),
            )
            batch_size = max(1, BATCH_SIGNATURES // settings.triangles)
            if settings.selection != Strategy.BEST:
                batch_size = _UNBOUNDED_BATCH
            rebuilt = ordered_map(rebuild, _stored_images(connection), jobs, batch_size + jobs)
            with one_thread_per_call(), closing(rebuilt):
                for batch in chunks(rebuilt, batch_size):
                    _replace(connection, batch)
                    report.images += len(batch)
                    report.outdated += sum(image.outdated for image in batch)
                    if progress:
                        progress(len(batch))
            replace_index(connection, settings, vocabulary)
            search_all_again(connection)
            hold_searches(connection)
        compact(connection)
        tidy(connection)
    return report


def _needs_pixels(old: IndexSettings, new: IndexSettings) -> bool:
    return new.pixels != old.pixels or new.keypoints > old.keypoints


def _train(connection: Connection, words: int) -> Vocabulary:
    rows = connection.execute(statement("sample_keypoints"), [_TRAINING_IMAGES], binary=True)
    return train_vocabulary(np.frombuffer(b"".join(points for (points,) in rows), KEYPOINT), words)


def _stored_images(connection: Connection) -> Iterator[_Stored]:
    last = 0
    query = statement("images_to_reindex")
    while page := connection.execute(query, [last], binary=True, prepare=False).fetchall():
        yield from (_Stored(*row) for row in page)
        last = page[-1][0]


def _rebuild(
    image: _Stored, settings: IndexSettings, vocabulary: Vocabulary, needs_pixels: bool
) -> _Rebuilt:
    outdated = needs_pixels or image.outdated
    keypoints = _keypoints_from_a_file(image, settings) if outdated else None
    if keypoints is None:
        keypoints = np.frombuffer(image.points, KEYPOINT)[: settings.keypoints].copy()
    else:
        outdated = False
    triangles = stored_rows(keypoints, image.width, image.height, vocabulary, settings)
    return _Rebuilt(image.id, triangles, outdated)


def _keypoints_from_a_file(image: _Stored, settings: IndexSettings) -> np.ndarray | None:
    if data := read_intact(image.locations, image.hash):
        with suppress(UnreadablePicture):
            return extract(decode(data, settings.pixels).pixels, settings)
    return None


def _replace(connection: Connection, batch: list[_Rebuilt]) -> None:
    delete_triangles(connection, [image.id for image in batch])
    write_triangles(connection, {image.id: image.triangles for image in batch})
    mark_outdated(connection, [image.id for image in batch if image.outdated])
