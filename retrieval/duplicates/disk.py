"""What the disk says about a stored file now: whether it is there, a link, or an application's."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from retrieval.store.pairs.verdicts import Holding

# Folders whose files an application keeps track of. Deleting one behind its back breaks them.
_LIBRARY_SUFFIXES = (
    *(".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary"),
    *(".migratedaplibrary", ".lrlibrary", ".lrdata", ".cocatalog", ".imovielibrary"),
    *(".fcpbundle", ".app", "iphoto library", "photo booth library"),
)


class OnDisk(NamedTuple):
    identity: object
    """Equal for two paths to one file."""
    is_intact: bool = False
    """Whether it is there, with the size and time that it was ingested with."""
    is_symlink: bool = False
    is_indirect: bool = False
    """Whether the path passes through a symbolic link."""
    has_hard_links: bool = False
    in_library: bool = False


def on_disk(file: Holding) -> OnDisk:
    if file.size is not None:
        with suppress(OSError):
            path = Path(file.path)
            status, real = path.stat(), path.resolve()
            now = status.st_size, status.st_mtime_ns
            return OnDisk(
                # Without the device, since one share may be mounted twice.
                identity=(status.st_ino, *now),
                is_intact=stat.S_ISREG(status.st_mode) and now == (file.size, file.mtime_ns),
                is_symlink=path.is_symlink(),
                is_indirect=os.fspath(real) != file.path,
                has_hard_links=status.st_nlink > 1,
                in_library=any(
                    name.lower().endswith(_LIBRARY_SUFFIXES)
                    for name in path.parent.parts + real.parent.parts
                ),
            )
    return OnDisk((file.inode, file.size, file.mtime_ns) if file.inode else file.path)
