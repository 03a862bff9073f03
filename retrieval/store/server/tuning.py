"""Settings for a server that shares its machine with the program and takes bulk loads."""

import contextlib
import os
import sys
from pathlib import Path

_MEGABYTE = 1 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def server_settings(memory: int, cores: int) -> dict[str, str | int]:
    """`memory` is in bytes. Durability (fsync, synchronous commits, full pages) stays on."""

    def share(divisor: int, least: int, most: int) -> str:
        return f"{min(max(memory // _MEGABYTE // divisor, least), most)}MB"

    settings: dict[str, str | int] = {
        # Ingest writes all over the signatures' B-tree, so it should stay in the buffers.
        "shared_buffers": share(8, 128, 8192),
        "effective_cache_size": share(2, 256, 1 << 20),
        "maintenance_work_mem": share(32, 64, 1024),
        "work_mem": share(512, 4, 64),
        # Each checkpoint makes the next write to every index page log the whole page.
        "max_wal_size": "4GB",
        "checkpoint_timeout": "15min",
        # With no replicas to feed, a table filled as it is created need not be logged at all.
        "wal_level": "minimal",
        "max_wal_senders": 0,
        "max_connections": max(100, 4 * cores),
        "random_page_cost": "1.1",
        "jit": "off",
        # A container's /dev/shm is often 64 MB, which parallel queries would exhaust.
        "dynamic_shared_memory_type": "sysv" if sys.platform == "linux" else "posix",
    }
    if sys.platform == "darwin":  # There, a plain fsync leaves the data in the drive's cache.
        settings["wal_sync_method"] = "fsync_writethrough"
    return settings


def machine_memory() -> int:
    """In bytes: the machine's, or the container's share of it."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    return memory
