"""Reading a picture file into memory, and recognising its content."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

MAX_FILE_BYTES = 2 << 30


def read_file(path: Path) -> tuple[bytes, int]:
    """A file's bytes, and its inode number as a bigint holds it."""
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(f"the file is over {MAX_FILE_BYTES >> 30} gigabytes")
        return file.readall(), status.st_ino % 2**63


def hash_of(content: bytes) -> bytes:
    """What identifies an image."""
    return hashlib.sha256(content).digest()


def read_intact(locations: Iterable[bytes], hash: bytes) -> bytes | None:
    """The content with this hash, if a file at one of these paths still holds it."""
    for path in map(Path, map(os.fsdecode, locations)):
        with suppress(OSError):
            if path.is_file() and hash_of(data := read_file(path)[0]) == hash:
                return data
    return None
