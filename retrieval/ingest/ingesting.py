"""Adding files, or pictures in memory, to a collection."""

import os
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from retrieval.errors import RetrievalError, UnreadablePicture
from retrieval.ingest.backfilling import complete_indexes, tidy_indexes
from retrieval.ingest.creation import open_recipe
from retrieval.ingest.options import IngestOptions, IngestReport, checked_tags
from retrieval.ingest.planning import Plan
from retrieval.ingest.removal import drop_images_without_files
from retrieval.pictures.reading import hash_of
from retrieval.settings import Detail
from retrieval.store.database import Database
from retrieval.store.files.locations import MAX_LOCATION
from retrieval.store.files.roots import drop_unused_roots
from retrieval.store.files.rows import hand_on_replaced_tags
from retrieval.store.images import ids_of
from retrieval.store.recipe import load_recipe, shared_writer, sole_writer
from retrieval.store.upkeep import defer_indexes, needs_tidying
from retrieval.workers import worker_count

# Fewer files than this are not worth a first load's special treatment.
FIRST_LOAD_FILES = 100


def ingest(
    database: Database,
    paths: Sequence[str | os.PathLike[str]],
    options: IngestOptions,
    progress: Callable[[int], object] | None = None,
) -> IngestReport:
    """Bring the collection up to date with the files at and below `paths`."""
    if options.objects:
        from retrieval.ingest.objects import ingest_objects

        return ingest_objects(database, paths, options, progress)
    jobs = worker_count(options.jobs)
    plan = Plan(paths, options, progress or (lambda files: None))
    recipe = open_recipe(database, options, paths)
    tasks = plan.tasks(database)
    if first := list(islice(tasks, FIRST_LOAD_FILES)):
        # Imported late, because most nights there is nothing to read, and numba is slow to load.
        from retrieval.ingest.pipeline import Pipeline

        with database.connection() as connection:
            # Waits out a reindex, which would make the work useless.
            with shared_writer(connection):
                recipe = load_recipe(connection, recipe)
            if len(first) == FIRST_LOAD_FILES:
                defer_indexes(connection)
        Pipeline(database, recipe, plan, jobs).run(chain(first, tasks))
    with database.connection() as connection:
        plan.forget_past_failures(connection)
        plan.merge_volumes(connection)
        if plan.report.moved or plan.report.replaced:
            with sole_writer(connection):
                drop_unused_roots(connection)
        # Only now, since the old content of a replaced file may have turned up under another name.
        hand_on_replaced_tags(connection)
        dropped = drop_images_without_files(connection)
        if plan.report.changed or dropped or needs_tidying(connection):
            tidy_indexes(connection)
        complete_indexes(connection, jobs)
    return plan.report


def add(
    database: Database,
    name: str,
    picture: bytes | np.ndarray,
    tags: Mapping[str, Any],
    detail: Detail | str | None,
) -> int:
    """Store a picture that has no file under a name, and return its id."""
    from retrieval.ingest.describing import describe, subject_of
    from retrieval.ingest.writing import Entry, Outdated, write_batch
    from retrieval.pictures.decoding import decode, from_array
    from retrieval.pictures.embedded_metadata import embedded_metadata

    location, tags = os.fsencode(name), checked_tags(tags)
    if not 0 < len(location) <= MAX_LOCATION or "\0" in name:
        raise RetrievalError(f"a picture's name is 1 to {MAX_LOCATION} bytes, without NUL")
    recipe = open_recipe(database, IngestOptions(detail))
    try:
        if isinstance(picture, np.ndarray):
            decoded, embedded = from_array(picture), {}
            content = repr(decoded.pixels.shape).encode() + decoded.pixels.tobytes()
        else:
            content = bytes(picture)
            decoded, embedded = decode(content, recipe.settings.pixels), embedded_metadata(content)
    except UnreadablePicture as error:
        raise UnreadablePicture(f"{name}: {error}") from error

    hash = hash_of(content)
    entry = Entry(location, hash, describe(subject_of(decoded), recipe), tags, embedded)
    with database.connection() as connection:
        try:
            outcomes = write_batch(connection, recipe, [entry])
        except Outdated:
            return add(database, name, picture, tags, detail)
        if outcomes["replaced"]:
            drop_images_without_files(connection)
        return ids_of(connection, [hash])[hash]
