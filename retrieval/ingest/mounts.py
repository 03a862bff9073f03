"""Recognising the folders at which something is mounted."""

import os
import re
from pathlib import Path

# Linux lists its mounts here. One bound from the same disk looks like any other folder to `stat`.
MOUNT_TABLE = Path("/proc/self/mounts")


def listed_mount_points() -> set[Path]:
    """Those in the system's table; none on a system that has no such table."""
    try:
        lines = MOUNT_TABLE.read_bytes().splitlines()
    except OSError:
        return set()
    return {Path(os.fsdecode(_unescaped(line.split(b" ")[1]))) for line in lines}


def _unescaped(field: bytes) -> bytes:
    return re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), field)
