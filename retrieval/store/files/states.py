"""Whether stored files are still on disk as they were ingested."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from psycopg import Connection

from retrieval.pictures.reading import is_intact
from retrieval.store.files.locations import Location
from retrieval.store.statements import statement

State = Literal["intact", "offline", "changed"]

_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class FileState:
    """A file as it is now."""

    state: State
    modified: datetime
    """The file's time when it was ingested."""


def states_of(connection: Connection, paths: Iterable[str]) -> dict[str, FileState]:
    """The state of each of these paths that is stored, and was ingested from a disk."""
    locations = list(map(os.fsencode, paths))
    rows = connection.execute(statement("queries/files/as_ingested"), [locations], prepare=False)
    return {
        os.fsdecode(location): FileState(
            _state(location, size, mtime_ns, hash), _EPOCH + timedelta(seconds=mtime_ns // 10**9)
        )
        for location, size, mtime_ns, hash in rows
    }


def _state(location: Location, size: int, mtime_ns: int, hash: bytes) -> State:
    """A file is read only if its time alone differs, as after a copy or a restore."""
    path = Path(os.fsdecode(location))
    try:
        now = path.stat()
    except OSError:
        return "offline"
    if now.st_size == size and (now.st_mtime_ns == mtime_ns or is_intact(path, hash)):
        return "intact"
    return "changed"
