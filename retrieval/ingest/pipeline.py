"""Reading, describing and storing files, all at once.

    tasks → readers, one a core → batches → writers → report

Each stage pulls from the one before and runs only a little ahead, so memory does not grow with
the number of files, and the slowest stage sets the pace.
"""

import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from threading import Semaphore

from psycopg.errors import DeadlockDetected

from retrieval.errors import RetrievalError, UnreadablePicture, cause_of
from retrieval.ingest.describing import describe, subject_of
from retrieval.ingest.planning import Plan, Task, attempt_on
from retrieval.ingest.writing import Entry, Outdated, write_batch
from retrieval.pictures.decoding import decode
from retrieval.pictures.embedded_metadata import embedded_metadata
from retrieval.pictures.reading import hash_of, read_file
from retrieval.store.database import Database
from retrieval.store.files.failures import Failure
from retrieval.store.files.locations import location_of
from retrieval.store.images import ids_of
from retrieval.store.recipe import Recipe, load_recipe
from retrieval.workers import one_thread_per_call, ordered_map

# A batch is written when it has this many files or rows, or is this old.
BATCH_FILES = 128
BATCH_ROWS = 150_000
BATCH_SECONDS = 10

_FILES_AHEAD_PER_READER = 8
_MOST_CONNECTIONS_PER_STAGE = 8
_TRIES = 5

# libjpeg, OpenJPEG and libwebp report a failed allocation in the same words as a damaged file.
_MAY_BE_LACK_OF_MEMORY = re.compile(
    "memory|alloc|broken data stream|could not create decoder|decoder error -9", re.IGNORECASE
)


@dataclass(frozen=True)
class Reading:
    task: Task
    recipe: Recipe
    outcome: Entry | Failure


class Pipeline:
    def __init__(self, database: Database, recipe: Recipe, plan: Plan, jobs: int) -> None:
        self.database, self.recipe, self.plan, self.jobs = database, recipe, plan, jobs
        self._turn_at_look_up = Semaphore(_MOST_CONNECTIONS_PER_STAGE)

    def run(self, tasks: Iterable[Task]) -> None:
        writers = min(max(2, self.jobs // 2), _MOST_CONNECTIONS_PER_STAGE)
        readings = ordered_map(self._read, tasks, self.jobs, self.jobs * _FILES_AHEAD_PER_READER)
        written = ordered_map(self._write, self._batches(readings), writers, writers)
        report = self.plan.report
        with one_thread_per_call(), closing(readings), closing(written):
            for outcomes, failures in written:
                for failure in failures:
                    self.plan.fail(failure)
                for outcome, count in outcomes.items():
                    setattr(report, outcome, getattr(report, outcome) + count)

    def _read(self, task: Task) -> Reading:
        recipe, found = self.recipe, task.found
        location = location_of(found.path)
        try:
            data, inode = read_file(found.path)
        except OSError as error:
            return Reading(task, recipe, Failure(location, cause_of(error)))
        except MemoryError:
            return Reading(task, recipe, Failure(location, "there is not enough memory to read it"))
        hash = hash_of(data)
        with self._turn_at_look_up, self.database.connection() as connection:
            is_stored = bool(ids_of(connection, [hash]))
        try:
            description = None
            if not is_stored:
                description = describe(subject_of(decode(data, recipe.settings.pixels)), recipe)
        except UnreadablePicture as error:
            attempt = None if _MAY_BE_LACK_OF_MEMORY.search(str(error)) else attempt_on(found)
            return Reading(task, recipe, Failure(location, str(error), attempt))
        except RetrievalError as error:  # Too many triangles, which a reindex may change.
            return Reading(task, recipe, Failure(location, str(error)))
        except Exception as error:  # Such as memory running out: one file does not stop the rest.
            return Reading(task, recipe, Failure(location, f"could not be described: {error!r}"))
        # The size and time are from before the reading, so a change during it is noticed next time.
        facts = (embedded_metadata(data), found.size, found.mtime_ns, inode, self.plan.volume)
        return Reading(task, recipe, Entry(location, hash, description, task.tags, *facts))

    def _batches(self, readings: Iterable[Reading]) -> Iterator[list[Reading]]:
        batch: list[Reading] = []
        rows, begun = 0, time.monotonic()
        for reading in readings:
            batch.append(reading)
            self.plan.progress(1)
            if isinstance(reading.outcome, Entry) and reading.outcome.description:
                rows += reading.outcome.description.row_count
            is_full = len(batch) >= BATCH_FILES or rows >= BATCH_ROWS
            if is_full or time.monotonic() - begun > BATCH_SECONDS:
                yield batch
                batch, rows, begun = [], 0, time.monotonic()
        if batch:
            yield batch

    def _write(self, batch: list[Reading]) -> tuple[Counter[str], list[Failure]]:
        roots = self.plan.roots_above(reading.task.found.path for reading in batch)
        for _ in range(_TRIES):
            entries = [each.outcome for each in batch if isinstance(each.outcome, Entry)]
            failures = [each.outcome for each in batch if isinstance(each.outcome, Failure)]
            oldest = min((each.recipe for each in batch), key=lambda recipe: recipe.built_at)
            with self.database.connection() as connection:
                try:
                    return write_batch(connection, oldest, entries, failures, roots), failures
                except DeadlockDetected:  # Two ingests met over a moved file.
                    continue
                except Outdated:
                    self.recipe = load_recipe(connection, self.recipe)
            batch = [self._read(each.task) for each in batch]
        raise RetrievalError("other commands kept changing the collection; run the ingest again")
