"""Where an ingest's pictures are decoded and described: on its threads, or in copies of it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Semaphore

from retrieval.errors import RetrievalError, UnreadablePicture
from retrieval.forking import can_fork, forked
from retrieval.indexes.registry import index_named
from retrieval.indexes.vectors.models import are_models_built
from retrieval.ingest.describing import Description, describe, subject_of
from retrieval.pictures.decoding import Picture
from retrieval.pictures.sources.contents import only_picture
from retrieval.pictures.sources.records import Cause, Problem, SourcePicture
from retrieval.store.recipe import Recipe

File = tuple[bytes, str]
"""A plain picture file's bytes, and its name."""

_LARGEST_SENT = 32_000_000  # bytes, since sending a file holds it three times over

# libjpeg, OpenJPEG and libwebp report a failed allocation in the same words as a damaged file.
_MAY_BE_LACK_OF_MEMORY = re.compile(
    "memory|alloc|broken data stream|could not create decoder|decoder error -9", re.IGNORECASE
)


class Describers:
    """They describe `jobs` pictures at once. Threads may share them."""

    def __init__(self, jobs: int) -> None:
        self._turns = Semaphore(jobs)
        self._copies: tuple[Recipe, Callable[[File], Description | Problem]] | None = None

    @contextmanager
    def in_copies(self, recipe: Recipe, count: int) -> Iterator[None]:
        """Meanwhile, send files to so many copies of this process, if those can be made."""
        # Each copy would download and build a model for itself.
        if not (count and can_fork() and are_models_built(recipe)):
            yield
            return
        with forked(partial(_sent_description, recipe=recipe), count) as remotely:
            self._copies = recipe, remotely
            try:
                yield
            finally:
                self._copies = None

    def description(
        self, decoded: Callable[[int], Picture], recipe: Recipe, file: File | None = None
    ) -> Description | Problem:
        """Of the picture that `decoded` gives, which is all of `file` if that is given."""
        copied, remotely = self._copies or (None, None)
        if not (remotely and copied is recipe and file and len(file[0]) <= _LARGEST_SENT):
            with self._turns:
                return _description(decoded, recipe)
        found = remotely(file)
        return found if isinstance(found, Problem) else _rekeyed(found, index_named)


def _sent_description(file: File, recipe: Recipe) -> Description | Problem:
    """With the indexes' names in their place, since a pickled index would be another object."""
    picture = only_picture(*file)
    if not isinstance(picture, SourcePicture):
        return picture or Problem(Cause.TRANSIENT, "could not be read a second time")
    found = _description(picture.decode, recipe)
    return found if isinstance(found, Problem) else _rekeyed(found, lambda index: index.name)


def _rekeyed(found: Description, key: Callable) -> Description:
    return Description(found.width, found.height, {key(i): rows for i, rows in found.rows.items()})


def _description(decoded: Callable[[int], Picture], recipe: Recipe) -> Description | Problem:
    try:
        return describe(subject_of(decoded(recipe.settings.pixels)), recipe)
    except UnreadablePicture as error:
        may_pass = _MAY_BE_LACK_OF_MEMORY.search(str(error))
        return Problem(Cause.TRANSIENT if may_pass else Cause.DAMAGED, str(error))
    except RetrievalError as error:  # Too many triangles, which a reindex may change.
        return Problem(Cause.TRANSIENT, str(error))
    except Exception as error:  # Such as memory running out: one file does not stop the rest.
        return Problem(Cause.TRANSIENT, f"could not be described: {error!r}")
