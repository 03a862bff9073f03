"""Reading, describing and storing files, all at once.

    tasks → readers, one a core → batches → writers → report

Each stage pulls from the one before and runs only a little ahead, so memory does not grow with
the number of files, and the slowest stage sets the pace.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from threading import Semaphore

from psycopg.errors import DeadlockDetected

from retrieval.errors import RetrievalError, UnreadablePicture, cause_of
from retrieval.ingest.describing import describe, subject_of
from retrieval.ingest.named import Named
from retrieval.ingest.planning import Task, Work, attempt_on
from retrieval.ingest.writing import Entry, Outdated, write_batch
from retrieval.pictures.decoding import Picture, decode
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
# Pictures without a file stay in memory until they are written, in case they are needed again.
BATCH_BYTES = 100_000_000

_FILES_AHEAD_PER_READER = 8
_MOST_CONNECTIONS_PER_STAGE = 8
_TRIES = 5

# libjpeg, OpenJPEG and libwebp report a failed allocation in the same words as a damaged file.
_MAY_BE_LACK_OF_MEMORY = re.compile(
    "memory|alloc|broken data stream|could not create decoder|decoder error -9", re.IGNORECASE
)


@dataclass(frozen=True)
class Reading:
    task: Task | Named
    recipe: Recipe
    outcome: Entry | Failure


class Pipeline:
    def __init__(self, database: Database, recipe: Recipe, plan: Work, jobs: int) -> None:
        self.database, self.recipe, self.plan, self.jobs = database, recipe, plan, jobs
        self._turn_at_look_up = Semaphore(_MOST_CONNECTIONS_PER_STAGE)

    def run(self, tasks: Iterable[Task | Named]) -> None:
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

    def _read(self, task: Task | Named) -> Reading:
        recipe = self.recipe
        if isinstance(task, Task):
            return Reading(task, recipe, self._read_file(task, recipe))
        entry = Entry(task.location, task.hash, None, task.tags, task.embedded)
        return Reading(task, recipe, self._described(entry, task.decoded, recipe))

    def _read_file(self, task: Task, recipe: Recipe) -> Entry | Failure:
        found = task.found
        location = location_of(found.path)
        try:
            data, inode = read_file(found.path)
        except OSError as error:
            return Failure(location, cause_of(error))
        except MemoryError:
            return Failure(location, "there is not enough memory to read it")
        # The size and time are from before the reading, so a change during it is noticed next time.
        facts = (found.size, found.mtime_ns, inode, self.plan.volume)
        entry = Entry(location, hash_of(data), None, task.tags, {}, *facts)
        outcome = self._described(entry, partial(decode, data), recipe, attempt_on(found))
        if isinstance(outcome, Failure):
            return outcome
        return replace(outcome, embedded=embedded_metadata(data))

    def _described(
        self,
        entry: Entry,
        decoded: Callable[[int], Picture],
        recipe: Recipe,
        attempt: str | None = None,
    ) -> Entry | Failure:
        """The entry with its picture's description, unless that content is already stored."""
        with self._turn_at_look_up, self.database.connection() as connection:
            if ids_of(connection, [entry.hash]):
                return entry
        try:
            subject = subject_of(decoded(recipe.settings.pixels))
            return replace(entry, description=describe(subject, recipe))
        except UnreadablePicture as error:
            may_pass = _MAY_BE_LACK_OF_MEMORY.search(str(error))
            return Failure(entry.location, str(error), None if may_pass else attempt)
        except RetrievalError as error:  # Too many triangles, which a reindex may change.
            return Failure(entry.location, str(error))
        except Exception as error:  # Such as memory running out: one file does not stop the rest.
            return Failure(entry.location, f"could not be described: {error!r}")

    def _batches(self, readings: Iterable[Reading]) -> Iterator[list[Reading]]:
        batch: list[Reading] = []
        rows, held, begun = 0, 0, time.monotonic()
        for reading in readings:
            batch.append(reading)
            self.plan.progress(1)
            if isinstance(reading.outcome, Entry) and reading.outcome.description:
                rows += reading.outcome.description.row_count
            if isinstance(reading.task, Named):
                held += reading.task.size
            is_full = len(batch) >= BATCH_FILES or rows >= BATCH_ROWS or held >= BATCH_BYTES
            if is_full or time.monotonic() - begun > BATCH_SECONDS:
                yield batch
                batch, rows, held, begun = [], 0, 0, time.monotonic()
        if batch:
            yield batch

    def _write(self, batch: list[Reading]) -> tuple[Counter[str], list[Failure]]:
        files = [each.task.found.path for each in batch if isinstance(each.task, Task)]
        roots = self.plan.roots_above(files)
        for _ in range(_TRIES):
            entries = [each.outcome for each in batch if isinstance(each.outcome, Entry)]
            failures = [each.outcome for each in batch if isinstance(each.outcome, Failure)]
            recorded = failures if files else []  # Only a walk clears a failure from the record.
            oldest = min((each.recipe for each in batch), key=lambda recipe: recipe.built_at)
            with self.database.connection() as connection:
                try:
                    return write_batch(connection, oldest, entries, recorded, roots), failures
                except DeadlockDetected:  # Two ingests met over a moved file.
                    continue
                except Outdated:
                    self.recipe = load_recipe(connection, self.recipe)
            batch = [self._read(each.task) for each in batch]
        raise RetrievalError("other commands kept changing the collection; run the ingest again")
