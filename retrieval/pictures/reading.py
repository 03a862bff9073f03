"""Reading a picture file into memory, and recognising its content."""

import hashlib
import io
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import IO

MAX_FILE_BYTES = 2 << 30

_CHUNK_BYTES = 1 << 20
_TOO_LARGE = f"the file is over {MAX_FILE_BYTES >> 30} gigabytes"


def read_file(path: Path) -> tuple[bytes, int]:
    """The bytes of a file or a pipe, and its inode number."""
    mode = path.stat().st_mode
    if stat.S_ISCHR(mode) or stat.S_ISBLK(mode):
        raise OSError("it is a device, and not a file")
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(_TOO_LARGE)
        has_size = stat.S_ISREG(status.st_mode) and status.st_size
        return file.readall() if has_size else read_stream(file), inode_of(status)


def read_stream(stream: IO[bytes]) -> bytes:
    """All the bytes of a stream of unknown length. Raises OSError past `MAX_FILE_BYTES`."""
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        if content.tell() + len(chunk) > MAX_FILE_BYTES:
            raise OSError(_TOO_LARGE)
        content.write(chunk)
    return content.getvalue()


def inode_of(status: os.stat_result) -> int:
    """A file's inode number, cut to what a bigint holds."""
    return status.st_ino % 2**63


def hash_of(content: bytes) -> bytes:
    """What identifies an image."""
    return hashlib.sha256(content).digest()


def hash_of_file(path: Path) -> bytes:
    """The same for a file of any length."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def is_intact(path: Path, hash: bytes) -> bool:
    """Whether a regular file with this hash is still there."""
    with suppress(OSError):
        return path.is_file() and hash_of_file(path) == hash
    return False
