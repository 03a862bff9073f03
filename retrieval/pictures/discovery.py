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
from retrieval.pictures.sources import kinds
from retrieval.pictures.sources.kinds import Kind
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
    kind: Kind


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that is or may hold a picture, and cannot be read."""

    path: Path
    reason: str
    is_special: bool = False
    """A pipe, socket or device, which may block or never end if it is read."""
    kind: Kind | None = None


def is_junk(member: str) -> bool:
    """Whether a walk would leave out this path within an archive."""
    names = member.split("/")
    folders = ("/" + "/".join(names[:count]) for count in range(1, len(names)))
    return any(map(_IS_JUNK, names)) or any(map(_IS_JUNK_PLACE, folders))


def absolute(path: str | os.PathLike[str]) -> Path:
    """The one spelling under which a path is stored and compared."""
    return Path(os.path.abspath(path))  # noqa: PTH100 (`resolve` would follow links)


def find_files(
    paths: Iterable[str | os.PathLike[str]], exclude: Iterable[str] = ()
) -> Iterator[Found | Skipped]:
    """Yield each file with pictures once: `paths` in order, and each folder sorted by name.

    A file is taken by its suffix or its first bytes, as `kinds` has it. `exclude` holds shell
    patterns for a name (`*.gif`) or a path's end (`2019/raw`).
    """
    roots = list(dict.fromkeys(map(absolute, paths)))
    walk = _Walk(roots, exclude)
    for root in roots:
        yield from walk.visit(root, root)


def find_pictures(
    paths: Iterable[str | os.PathLike[str]], exclude: Iterable[str] = ()
) -> Iterator[Found | Skipped]:
    """The same, but only the files that `decoding.decode` is for."""
    for found in find_files(paths, exclude):
        if isinstance(found, Skipped) or found.kind.reader == "still":
            yield found


class _Walk:
    def __init__(self, roots: list[Path], exclude: Iterable[str]) -> None:
        self.roots = set(map(str, roots))
        self.entered: set[Path] = set()
        self.excluded = [composed(os.fsencode(_anchored(each))) for each in exclude if each]

    def visit(self, path: Path, root: Path) -> Iterator[Found | Skipped]:
        if self.excluded and any(map(Path(composed(os.fsencode(path))).match, self.excluded)):
            return
        is_named = path is root
        try:
            status = path.stat()
            if stat.S_ISDIR(status.st_mode):
                if is_named or not _IS_JUNK_PLACE(path.as_posix()):
                    yield from self._enter(path, root)
            elif not stat.S_ISREG(status.st_mode):
                if is_named or kinds.kind_of(path.name):
                    yield Skipped(path, "not a regular file", is_special=True)
            elif (kind := _kind_of(path, is_named)) and kind.reader:
                yield Found(path, status.st_size, status.st_mtime_ns, kind)
            elif kind:
                yield Skipped(path, kind.why_not_read, kind=kind)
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


def _kind_of(path: Path, is_named: bool) -> Kind | None:
    """A file whose suffix is that of a kind that is read is not opened."""
    if (kind := kinds.kind_of(path.name)) and kind.reader:
        return kind
    with path.open("rb", buffering=0) as file:
        header = file.read(kinds.HEADER_SIZE)
    return (kinds.kind_by_content if is_named else kinds.kind_of)(path.name, header)
