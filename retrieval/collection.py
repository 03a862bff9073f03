"""The Python API. Each method imports its workflow, so that a search does not load an ingest."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from psycopg import Connection

from retrieval.errors import RetrievalError
from retrieval.results import Answer
from retrieval.settings import Detail, SearchOptions
from retrieval.store.database import Database
from retrieval.store.upkeep import ensure_indexes

if TYPE_CHECKING:
    import numpy as np

    from retrieval.duplicates.listing import Groups
    from retrieval.duplicates.scope import Scope
    from retrieval.ingest.backfilling import Backfill
    from retrieval.ingest.options import IngestReport
    from retrieval.ingest.reindexing import ReindexReport
    from retrieval.ingest.removal import Removal
    from retrieval.readers.objects_file import Scene
    from retrieval.search.annotation import Annotation
    from retrieval.search.searcher import Searcher
    from retrieval.store.admin.status import CollectionStatus
    from retrieval.store.citus.distribution import Distribution

    Query = str | os.PathLike[str] | bytes | np.ndarray | int | Scene

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Iterable[AnyPath]
Progress = Callable[[int], object]
"""Called with the number of files or images finished since the last call."""


class Collection:
    """Pictures indexed in one PostgreSQL schema. Threads may share it.

        with Collection() as photos:
            photos.ingest("holidays", tags={"owner": "me"})
            for result in photos.search("crop.jpg").results:
                print(result.path, result.evidence.outline)

    `db` is a postgresql:// URL or a folder. Both arguments default as on the command line.
    """

    def __init__(self, db: str | Path | None = None, collection: str | None = None) -> None:
        self.database = Database(db, collection)

    def ingest(
        self, paths: Paths = (), *, progress: Progress | None = None, **options: Any
    ) -> "IngestReport":
        """Index files and folders. The keywords are the fields of `IngestOptions`."""
        from retrieval.ingest.ingesting import ingest
        from retrieval.ingest.options import IngestOptions

        options["exclude"] = tuple(_several(options.get("exclude", ())))
        return ingest(self.database, _several(paths), IngestOptions(**options), progress)

    def add(
        self,
        name: str,
        picture: "bytes | np.ndarray",
        *,
        tags: Mapping[str, Any] | None = None,
        detail: Detail | str | None = None,
    ) -> int:
        """Index a file's bytes or an RGB array under a name, and return the image's id."""
        from retrieval.ingest.ingesting import add

        return add(self.database, name, picture, tags or {}, detail)

    def search(self, query: "Query", **options: Any) -> Answer:
        """Search by a path, bytes, an RGB array or an id. Keywords are those of `SearchOptions`."""
        chosen = _search_options(options)
        return self.searcher.search(query, chosen)

    def search_many(
        self, queries: Iterable["Query"], *, jobs: int | None = None, **options: Any
    ) -> Iterator[Answer]:
        """Answer many queries on every core, in the order given."""
        chosen = _search_options(options)
        return self.searcher.search_many(queries, chosen, jobs)

    def annotate(
        self,
        queries: "Query | Iterable[Query]",
        key: str | None = None,
        *,
        neighbours: int = 5,
        jobs: int | None = None,
        **options: Any,
    ) -> Iterator["Annotation"]:
        """Suggest labels from look-alikes' values of `key`, or else their folders' names."""
        from retrieval.search.annotation import annotate

        if neighbours < 1:
            raise RetrievalError(f"--neighbours must be at least 1, not {neighbours}")
        chosen = _search_options({"method": "regions", "top": neighbours} | options)
        return annotate(self.searcher, queries, key, chosen, jobs)

    def find_duplicates(
        self, *, jobs: int | None = None, progress: Progress | None = None, **scope: Any
    ) -> int:
        """Add the pairs of the images not yet searched for to `matches`, and count the searches.

        The keywords here and in the next two methods are the fields of `Scope`.
        """
        from retrieval.duplicates.finding import find_duplicates

        return find_duplicates(self.database.existing(), _scope(scope), jobs, progress)

    def unsearched(self, **scope: Any) -> int:
        """The number of images that `find_duplicates` has yet to get through."""
        from retrieval.duplicates.finding import count_unsearched

        return count_unsearched(self.database.existing(), _scope(scope))

    def duplicates(
        self, *, relations: str | Iterable[str] = (), dismissed: bool = False, **scope: Any
    ) -> "Groups":
        """The groups that identical files and the pairs found so far make. It only reads."""
        from retrieval.duplicates.listing import Groups

        wanted = _search_options({"relations": relations}).relations
        return Groups(self.database.existing(), _scope(scope), wanted, dismissed)

    def dismiss(self, a: AnyPath, b: AnyPath, *, undo: bool = False) -> None:
        """Leave two files' pair out of `duplicates`. One file twice stands for its cloned areas."""
        from retrieval.duplicates.dismissing import dismiss

        dismiss(self.database.existing(), a, b, undo)

    def status(self) -> "CollectionStatus":
        """Counts, size, settings, offline folders and unreadable files."""
        from retrieval.store.admin.status import status

        return status(self.database.existing())

    def remove(
        self, paths: Paths = (), *, ids: Iterable[int] = (), dry_run: bool = False
    ) -> "Removal":
        """Forget files, folders, names or whole images. No picture on disk is touched."""
        from retrieval.ingest.removal import remove

        return remove(self.database.existing(), _several(paths), list(ids), dry_run)

    def prune(
        self, paths: Paths = (), *, dry_run: bool = False, offline: bool = False
    ) -> "Removal":
        """Forget the files that were deleted; with `offline`, also those of a missing disk."""
        from retrieval.ingest.removal import prune

        return prune(self.database.existing(), _several(paths), dry_run, offline)

    def move(self, old: AnyPath, new: AnyPath) -> int:
        """Record that a folder has moved, and return the number of files in it."""
        from retrieval.ingest.moving import move

        return move(self.database.existing(), old, new)

    def reindex(
        self,
        *,
        detail: Detail | str | None = None,
        selection: str | None = None,
        words: int | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> "ReindexReport":
        """Rebuild at another detail or selection, or with so many words trained on it."""
        from retrieval.ingest.reindexing import reindex

        return reindex(self.database.existing(), detail, selection, words, jobs, progress)

    def add_index(
        self, name: str, *, jobs: int | None = None, progress: Progress | None = None
    ) -> "Backfill":
        """Give the collection a kind of index, and fill it in. A later call carries on."""
        from retrieval.ingest.backfilling import add_index

        return add_index(self.database.existing(), name, jobs, progress)

    def lacking(self, name: str) -> int:
        """The number of images that `add_index` has yet to get through."""
        from retrieval.ingest.backfilling import count_lacking

        return count_lacking(self.database.existing(), name)

    def drop_index(self, name: str) -> None:
        """Delete a kind of index with all of its rows."""
        from retrieval.ingest.backfilling import drop_index

        drop_index(self.database.existing(), name)

    def train_blobs(self, size: int, *, progress: Progress | None = None) -> int:
        """Relabel every image with blobs trained on the collection, and count the images."""
        from retrieval.ingest.blob_training import retrain_blobs

        return retrain_blobs(self.database.existing(), size, progress)

    def distribute(self, shards: int | None = None) -> "Distribution":
        """Spread the signatures over the workers of the Citus cluster that the collection is in."""
        from retrieval.store.citus.distribution import distribute

        return distribute(self.database.existing(), shards)

    @property
    def searcher(self) -> "Searcher":
        """The searcher behind `search`, with the collection ready for it."""
        with self.database.existing().connection() as connection:
            ensure_indexes(connection)
        return self._searcher

    def connection(self) -> AbstractContextManager[Connection]:
        """Lend a psycopg connection, in autocommit, with the collection on its search path."""
        return self.database.existing().connection()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _searcher(self) -> "Searcher":
        from retrieval.search.searcher import Searcher

        return Searcher(self.database)


def _several(given: Any) -> list:
    """One path, pattern or condition stands for a list of one."""
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _scope(options: dict[str, Any]) -> "Scope":
    from retrieval.duplicates.scope import Scope

    for name in options.keys() & {"where", "against"}:
        options[name] = tuple(_several(options[name]))
    return Scope(**options)


def _search_options(options: dict[str, Any]) -> SearchOptions:
    for name in options.keys() & {"where", "relations"}:
        options[name] = tuple(_several(options[name]))
    return SearchOptions.of(**options)
