"""Walk files and folders for pictures, leaving out junk and naming what cannot be read."""

import fnmatch
import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from retrieval.errors import cause_of
from retrieval.pictures import formats
from retrieval.text import composed

# What file servers, desktops and tools leave among photographs: thumbnails, bins and snapshots.
JUNK = (
    *("._*", "__MACOSX", ".AppleDouble", ".Spotlight-V100", ".fseventsd", ".TemporaryItems"),
    *("@eaDir", "#recycle", "#snapshot", "@Recycle", "@Recently-Snapshot", ".@__thumb"),
    *("$RECYCLE.BIN", "System Volume Information", "Thumbs.db", "lost+found"),
    *(".Trash", ".Trash-*", ".Trashes", ".trashed-*", ".thumbnails", ".cache"),
    *(".snapshot", ".snapshots", ".zfs", ".stversions", ".git", ".venv"),
    *("RECYCLER", ".recycle", ".dtrash", "Network Trash Folder"),
    *("*.lrdata", "*.lrprev", ".BridgeCache*", "iPod Photo Cache", ".wdmc"),
)
# Names that are junk only in these places. Elsewhere they may be a user's own folders.
JUNK_PLACES = (
    "*/.local/share/Trash",
    *(f"*.photoslibrary/{name}" for name in ("resources", "private", "scopes/*/resources")),
    *(
        f"*.{kind}library/{name}"
        for kind in ("photos", "photo", "ap")
        for name in ("Thumbnails", "Previews")
    ),
    *("*/CaptureOne/Cache", "*.cocatalog/Cache", "*/Library/Caches"),
)
_IS_JUNK_PLACE = re.compile("|".join(map(fnmatch.translate, JUNK_PLACES)), re.IGNORECASE).match
_IS_JUNK = re.compile("|".join(map(fnmatch.translate, JUNK)), re.IGNORECASE).match


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    """Absolute, with symbolic links left as they were named."""
    size: int
    mtime_ns: int


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that is or may hold a picture, and cannot be read."""

    path: Path
    reason: str
    is_special: bool = False
    """A pipe, socket or device, which may block or never end if it is read."""


def absolute(path: str | os.PathLike[str]) -> Path:
    """The one spelling under which a path is stored and compared."""
    return Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow links)


def find_pictures(
    paths: Iterable[str | os.PathLike[str]], exclude: Iterable[str] = ()
) -> Iterator[Found | Skipped]:
    """Yield each picture once: `paths` in the order given, and each folder sorted by name.

    A file is taken for a picture by its suffix or its first bytes, or because it is named
    outright. `exclude` holds shell patterns for a name (`*.gif`) or a path's end (`2019/raw`).
    """
    roots = list(dict.fromkeys(map(absolute, paths)))
    walk = _Walk(roots, exclude)
    for root in roots:
        yield from walk.visit(root, root)


class _Walk:
    def __init__(self, roots: list[Path], exclude: Iterable[str]) -> None:
        self.roots = set(map(str, roots))
        self.entered: set[Path] = set()
        self.excluded = [composed(os.fsencode(_anchored(each))) for each in exclude if each]

    def visit(self, path: Path, root: Path) -> Iterator[Found | Skipped]:
        if self.excluded and any(map(Path(composed(os.fsencode(path))).match, self.excluded)):
            return
        is_named = path is root
        suffix = path.suffix.lower()
        try:
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                if is_named or not _IS_JUNK_PLACE(path.as_posix()):
                    yield from self._enter(path, root)
            elif not stat.S_ISREG(status.st_mode):
                if is_named or suffix in formats.PICTURE_SUFFIXES:
                    yield Skipped(path, "not a regular file", is_special=True)
            elif suffix in formats.RAW_SUFFIXES:
                yield Skipped(path, formats.RAW_REASON)
            elif suffix in formats.PICTURE_SUFFIXES or _starts_like_a_picture(path):
                yield Found(path, status.st_size, status.st_mtime_ns)
            elif suffix in formats.UNSUPPORTED_SUFFIXES:
                yield Skipped(path, f"{suffix} pictures are not read; export it as JPEG or PNG")
            elif is_named:
                yield Skipped(path, "not a picture in a known format")
        except OSError as error:
            yield Skipped(path, cause_of(error))

    def _enter(self, folder: Path, root: Path) -> Iterator[Found | Skipped]:
        real = folder.resolve()
        if real in self.entered:
            return
        if folder is not root and folder.is_symlink():
            # A link within the tree repeats what has a better name; one above it is a loop.
            real_root = root.resolve()
            if real.is_relative_to(real_root) or real_root.is_relative_to(real):
                return
        self.entered.add(real)
        for name in sorted(os.listdir(folder)):  # noqa: PTH208 (names sort faster than paths)
            path = folder / name
            if not _IS_JUNK(name) and str(path) not in self.roots:
                yield from self.visit(path, root)


def _anchored(pattern: str) -> str:
    """A pattern matches the end of a path, unless it starts from `/`, `.` or `..`."""
    if pattern.split("/")[0] in (".", ".."):
        return os.path.normpath(f"{glob.escape(str(Path.cwd()))}/{pattern}")
    return pattern


def _starts_like_a_picture(path: Path) -> bool:
    with path.open("rb", buffering=0) as file:
        return formats.format_of(file.read(formats.HEADER_SIZE)) is not None
