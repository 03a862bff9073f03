"""Reading, describing and storing files, all at once.

    tasks → readers, one a core → batches → writers → report

Each stage pulls from the one before and runs only a little ahead, so memory does not grow with
the number of files, and the slowest stage sets the pace. A container goes through as its pictures,
followed by the container itself.
"""

import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from threading import Semaphore
from typing import NamedTuple

from psycopg.errors import DeadlockDetected

from retrieval.errors import RetrievalError, cause_of
from retrieval.forking import copies_for
from retrieval.ingest.containers import Container, Problems
from retrieval.ingest.describers import Describers, File
from retrieval.ingest.describing import Description, gaps
from retrieval.ingest.named import Named
from retrieval.ingest.planning import Task, Work
from retrieval.ingest.writing import Entry, Outdated, write_batch
from retrieval.pictures.decoding import Picture
from retrieval.pictures.reading import read_file
from retrieval.pictures.sources.contents import only_picture
from retrieval.pictures.sources.records import Cause, Problem, SourcePicture
from retrieval.store.database import Database
from retrieval.store.files.failures import Failure
from retrieval.store.files.locations import location_of
from retrieval.store.files.parts import Part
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
_PICTURES_HELD_PER_READER = 2
_MOST_CONNECTIONS_PER_STAGE = 8
_TRIES = 5
_KEPT_CHANGING = "other commands kept changing the collection; run the ingest again"


class Piece(NamedTuple):
    """A picture of a container, to be described."""

    container: Container
    picture: SourcePicture


Job = Task | Named | Piece | Container


@dataclass(frozen=True)
class Reading:
    task: Task | Named | Container | None
    """None for a piece, whose pixels must not stay in memory."""
    recipe: Recipe
    outcome: Entry | Failure | None = None
    image: tuple[bytes, Description] | None = None
    """A piece's hash and description, unless it is stored already."""


class Pipeline:
    def __init__(self, database: Database, recipe: Recipe, plan: Work, jobs: int) -> None:
        self.database, self.recipe, self.plan, self.jobs = database, recipe, plan, jobs
        self._describers = Describers(jobs)
        self._turn_at_look_up = Semaphore(_MOST_CONNECTIONS_PER_STAGE)
        self._room_for_pixels = Semaphore(jobs * _PICTURES_HELD_PER_READER)
        self._next_round: list[Task] = []
        """Files that proved to hold several pictures, or whose images another command dropped."""

    def run(self, tasks: Iterable[Task | Named]) -> None:
        self._run(tasks)
        for _ in range(_TRIES):
            if not self._next_round:
                return
            again, self._next_round = self._next_round, []
            self._run(replace(task, is_container=True) for task in again)
        if self._next_round:
            raise RetrievalError(_KEPT_CHANGING)

    def _run(self, tasks: Iterable[Task | Named]) -> None:
        writers = min(max(2, self.jobs // 2), _MOST_CONNECTIONS_PER_STAGE)
        readings = self._readings(self._jobs(tasks))
        written = ordered_map(self._write, self._batches(readings), writers, writers)
        with one_thread_per_call(), closing(readings), closing(written):
            # Batches come out in order, so a container's images are all stored by now.
            for outcomes, batch in written:
                self.plan.count(outcomes)
                for reading in batch:
                    if isinstance(reading.outcome, Failure):
                        self.plan.fail(reading.outcome)
                    elif isinstance(reading.task, Container):
                        self._finish(reading.task)
                    elif isinstance(reading.task, Task) and not reading.outcome:
                        self._next_round.append(reading.task)

    def _readings(self, jobs: Iterator[Job]) -> Generator[Reading, None, None]:
        copies, jobs = copies_for(jobs, lambda job: isinstance(job, Task), self.jobs)
        first = [self._read(next(jobs))] if copies else []  # It loads what every copy will need.
        with self._describers.in_copies(self.recipe, copies):
            yield from first
            # More threads than copies, so that each copy has its next file waiting.
            ahead = self.jobs * _FILES_AHEAD_PER_READER
            yield from ordered_map(self._read, jobs, self.jobs + copies, ahead)

    def _jobs(self, tasks: Iterable[Task | Named]) -> Iterator[Job]:
        for task in tasks:
            if isinstance(task, Task) and task.is_container:
                container = Container(task)
                for picture in container.pictures(self.database):
                    self._room_for_pixels.acquire()
                    yield Piece(container, picture)
                yield container
            else:
                yield task

    def _read(self, job: Job) -> Reading:
        recipe = self.recipe
        match job:
            case Task():
                return Reading(job, recipe, self._read_file(job, recipe))
            case Piece():
                try:
                    return Reading(None, recipe, image=self._read_piece(job, recipe))
                finally:
                    self._room_for_pixels.release()
            case Named():
                described = self._described(job.hash, job.decoded, recipe)
                if isinstance(described, Problem):
                    return Reading(job, recipe, Failure(job.location, described.reason))
                entry = Entry(job.location, job.hash, described, job.tags, job.embedded)
                return Reading(job, recipe, entry)
        return Reading(job, recipe)

    def _read_file(self, task: Task, recipe: Recipe) -> Entry | Failure | None:
        """None if the file is a container after all."""
        found, problems = task.found, Problems(task)
        try:
            data, inode = read_file(found.path)
        except OSError as error:
            return problems.add(Problem(Cause.TRANSIENT, cause_of(error))).failure()
        except MemoryError:
            lack = Problem(Cause.TRANSIENT, "there is not enough memory to read it")
            return problems.add(lack).failure()
        picture = only_picture(data, found.path.name)
        if not isinstance(picture, SourcePicture):
            return problems.add(picture).failure() if picture else None
        described = self._described(picture.hash, picture.decode, recipe, (data, found.path.name))
        if isinstance(described, Problem):
            return problems.add(described).failure()
        # The size and time are from before the reading, so a change during it is noticed next time.
        facts = (found.size, found.mtime_ns, inode, self.plan.volume)
        location, embedded = location_of(found.path), picture.metadata()
        raw = [Part(picture.hash, picture.position, embedded, is_raw=True)] * picture.is_raw
        return Entry(location, picture.hash, described, task.tags, embedded, *facts, raw)

    def _read_piece(self, piece: Piece, recipe: Recipe) -> tuple[bytes, Description] | None:
        hash = piece.picture.hash
        described = self._described(hash, piece.picture.decode, recipe)
        if isinstance(described, Problem):
            piece.container.undescribed[hash] = described
            return None
        return (hash, described) if described else None

    def _described(
        self,
        hash: bytes,
        decoded: Callable[[int], Picture],
        recipe: Recipe,
        file: File | None = None,
    ) -> Description | Problem | None:
        """A picture's description, or None if every index holds that content already."""
        with self._turn_at_look_up, self.database.connection() as connection:
            stored = ids_of(connection, [hash])
            if stored and not gaps(connection, recipe, [stored[hash]]):
                return None
        return self._describers.description(decoded, recipe, file)

    def _batches(self, readings: Iterable[Reading]) -> Iterator[list[Reading]]:
        batch: list[Reading] = []
        rows, held, begun = 0, 0, time.monotonic()
        for reading in readings:
            batch.append(reading)
            if reading.outcome:
                self.plan.progress(1)
            if isinstance(reading.outcome, Entry) and reading.outcome.description:
                rows += reading.outcome.description.row_count
            elif reading.image:
                rows += reading.image[1].row_count
            if isinstance(reading.task, Named):
                held += reading.task.size
            is_full = len(batch) >= BATCH_FILES or rows >= BATCH_ROWS or held >= BATCH_BYTES
            if is_full or time.monotonic() - begun > BATCH_SECONDS:
                yield batch
                batch, rows, held, begun = [], 0, 0, time.monotonic()
        if batch:
            yield batch

    def _write(self, batch: list[Reading]) -> tuple[Counter[str], list[Reading]]:
        files = [each.task.found.path for each in batch if isinstance(each.task, Task)]
        roots = self.plan.roots_above(files)
        for _ in range(_TRIES):
            entries = [each.outcome for each in batch if isinstance(each.outcome, Entry)]
            failures = [each.outcome for each in batch if isinstance(each.outcome, Failure)]
            recorded = failures if files else []  # Only a walk clears a failure from the record.
            images = dict(each.image for each in batch if each.image)
            recipes = [each.recipe for each in batch] or [self.recipe]
            oldest = min(recipes, key=lambda recipe: recipe.built_at)
            with self.database.connection() as connection:
                try:
                    return write_batch(connection, oldest, entries, recorded, roots, images), batch
                except DeadlockDetected:  # Two ingests met over a moved file.
                    continue
                except Outdated:
                    self.recipe = load_recipe(connection, self.recipe)
            # Pieces are dropped. Their containers will miss them, and go round again.
            batch = [self._read(each.task) for each in batch if each.task]
        raise RetrievalError(_KEPT_CHANGING)

    def _finish(self, container: Container) -> None:
        """Store the rows of a file whose images are stored."""
        entry, failure = container.outcome(self.plan.volume)
        entries, failures = [entry] if entry else [], [failure] if failure else []
        roots = self.plan.roots_above([container.task.found.path])
        with self.database.connection() as connection:
            self.recipe = load_recipe(connection, self.recipe)
            try:
                self.plan.count(write_batch(connection, self.recipe, entries, failures, roots))
            except (DeadlockDetected, Outdated):
                self._next_round.append(container.task)
                return
        self.plan.report.pictures += len(entry.parts) if entry else 0
        if failure:
            self.plan.fail(failure, is_partial=entry is not None)
        self.plan.progress(1)
