"""Reading a picture file into memory."""

import os
from pathlib import Path

MAX_FILE_BYTES = 2 << 30


def read_file(path: Path) -> tuple[bytes, int]:
    """A file's bytes, and its inode number as a bigint holds it."""
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if status.st_size > MAX_FILE_BYTES:
            raise OSError(f"the file is over {MAX_FILE_BYTES >> 30} gigabytes")
        return file.readall(), status.st_ino % 2**63
