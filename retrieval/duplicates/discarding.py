"""The files that can go with nothing lost, each checked on disk. Nothing here deletes one."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from retrieval.duplicates.groups import Group, Member, Verdict
from retrieval.pictures.reading import is_intact
from retrieval.store.database import Database
from retrieval.store.pairs.verdicts import holdings_of

log = logging.getLogger(__name__)


def discards(database: Database, groups: Iterable[Group]) -> Iterator[Member]:
    """The spare files that, like those kept for them, still have the bytes that were compared."""
    for group in groups:
        spares = [file for file in group.members if file.verdict == Verdict.SPARE]
        if not spares:
            continue
        with database.connection() as connection:
            holdings = holdings_of(connection, list({file.id for file in group.members}))
        hashes = {(held.image_id, held.path): held.hash for held in holdings}
        paths = {path for file in spares for path in (file.path, file.kept)}
        intact = {
            file.path
            for file in group.members
            if file.path in paths
            and is_intact(Path(file.path), hashes.get((file.id, file.path), b""))
        }
        for file in spares:
            if file.path in intact and file.kept in intact:
                yield file
            else:
                log.warning("Left out %s: it or %s has changed since ingest.", file.path, file.kept)
