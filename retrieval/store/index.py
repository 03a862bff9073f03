"""What a collection's rows were made with: its settings and vocabularies."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from psycopg import Connection
from psycopg.errors import LockNotAvailable
from psycopg.types.json import Jsonb

from retrieval.errors import RetrievalError
from retrieval.settings import Detail, Extractor, IndexSettings
from retrieval.store.schema import collection_name, require_current

if TYPE_CHECKING:
    from retrieval.regions.blobs import BlobVocabulary
    from retrieval.triangles.vocabulary import Vocabulary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Index:
    """The `collection` row. Vocabularies are unpacked on first use, as that loads numba."""

    settings: IndexSettings
    generation: int
    built_at: datetime
    packed_vocabulary: bytes = field(repr=False)
    packed_blob_vocabulary: bytes = field(repr=False)

    @cached_property
    def vocabulary(self) -> "Vocabulary":
        from retrieval.triangles.vocabulary import Vocabulary

        return Vocabulary.from_bytes(self.packed_vocabulary)

    @cached_property
    def blob_vocabulary(self) -> "BlobVocabulary":
        from retrieval.regions.blobs import BlobVocabulary

        return BlobVocabulary.from_bytes(self.packed_blob_vocabulary)

    def is_current(self, connection: Connection) -> bool:
        # The time tells apart a collection that was dropped and made again.
        row = connection.execute("SELECT generation, built_at FROM collection").fetchone()
        return row == (self.generation, self.built_at)


def load_index(connection: Connection, known: Index | None = None) -> Index:
    """The collection's index: `known` itself, for one cheap statement, while that is current."""
    if known and known.is_current(connection):
        return known
    require_current(connection)
    row = connection.execute(
        "SELECT settings, generation, built_at, vocabulary, blob_vocabulary FROM collection",
        binary=True,
    ).fetchone()
    if row is None:
        name = collection_name(connection)
        raise RetrievalError(f"collection {name} is empty; fill it with `retrieval ingest FOLDER`")
    settings, *rest = row
    settings["detail"] = Detail(settings["detail"])
    settings["extractor"] = Extractor(settings["extractor"])
    return Index(IndexSettings(**settings), *rest)


def ensure_index(
    connection: Connection, settings: IndexSettings, words: "Vocabulary | None" = None
) -> Index:
    """The collection's index; a new one gets `settings`, and `words` or the shipped ones."""
    if not has_index(connection):
        from retrieval.regions.blobs import BlobVocabulary
        from retrieval.store.regions import write_blobs
        from retrieval.triangles.extractors import default_vocabulary

        words, blobs = words or default_vocabulary(settings), BlobVocabulary.default()
        with sole_writer(connection):
            if not has_index(connection):
                connection.execute(
                    "INSERT INTO collection (settings, vocabulary, blob_vocabulary)"
                    " VALUES (%s, %s, %s)",
                    [Jsonb(asdict(settings)), words.to_bytes(), blobs.to_bytes()],
                )
                write_blobs(connection, blobs)
    return load_index(connection)


def replace_index(
    connection: Connection, settings: IndexSettings, vocabulary: "Vocabulary"
) -> None:
    """Start the next generation, in the transaction that rewrites the rows."""
    connection.execute(
        "UPDATE collection SET settings = %s, vocabulary = %s,"
        " generation = generation + 1, built_at = now()",
        [Jsonb(asdict(settings)), vocabulary.to_bytes()],
    )


def shared_writer(connection: Connection) -> AbstractContextManager[None]:
    """A transaction that adds rows beside others like it, while the index cannot change."""
    return _locked(connection, "LOCK collection IN ROW EXCLUSIVE MODE")


def sole_writer(connection: Connection) -> AbstractContextManager[None]:
    """A transaction that every other writer waits for. Searches carry on."""
    return _locked(connection, "LOCK collection IN SHARE ROW EXCLUSIVE MODE")


@contextmanager
def _locked(connection: Connection, lock: str) -> Iterator[None]:
    with connection.transaction():
        try:
            with connection.transaction():
                connection.execute(f"SET LOCAL lock_timeout = '5s'; {lock}; RESET lock_timeout")
        except LockNotAvailable:
            log.warning("Waiting for another command that is changing the collection…")
            connection.execute(lock)
        yield


def has_index(connection: Connection) -> bool:
    return bool(connection.execute("SELECT FROM collection").rowcount)
