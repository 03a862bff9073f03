"""Storing a batch of files in one transaction, so that each image is there whole or not at all."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from psycopg import Connection

from retrieval.ingest.describing import Description
from retrieval.store.failures import Failure, put_failures
from retrieval.store.files import FileRow, Metadata, delete_files, put_files, rows_at, rows_of
from retrieval.store.images import add_images, ids_of, write_triangles
from retrieval.store.index import Index, shared_writer
from retrieval.store.locations import Location, is_gone
from retrieval.store.regions import write_regions
from retrieval.store.roots import Roots, add_roots


@dataclass(frozen=True, eq=False)
class Entry:
    """A file that has been read."""

    location: Location
    hash: bytes
    description: Description | None
    """None if the content was already stored when the file was read."""
    tags: Metadata
    embedded: Metadata
    size: int | None = None
    mtime_ns: int | None = None
    inode: int | None = None


class Outdated(Exception):
    """The index was rebuilt, or a stored content removed, since the entries were made."""


def write_batch(
    connection: Connection,
    index: Index,
    entries: Sequence[Entry],
    failures: Sequence[Failure] = (),
    roots: Iterable[Location] = (),
) -> Counter[str]:
    """Returns how many entries were added, copied, moved, replaced and unchanged."""
    with shared_writer(connection):
        if not index.is_current(connection):
            raise Outdated
        add_roots(connection, roots)
        new_ids = _write_images(connection, entries)
        outcomes = _write_files(connection, entries, new_ids)
        put_failures(connection, failures)
    return outcomes


def _write_images(connection: Connection, entries: Sequence[Entry]) -> set[int]:
    described = {entry.hash: entry.description for entry in entries if entry.description}
    ids = add_images(connection, {hash: (d.width, d.height) for hash, d in described.items()})
    new = {ids[hash]: description for hash, description in described.items() if hash in ids}
    if new:
        write_triangles(connection, {id: (d.keypoints, d.signatures) for id, d in new.items()})
        write_regions(connection, [(id, d.width, d.height, d.regions) for id, d in new.items()])
    return set(new)


def _write_files(
    connection: Connection, entries: Sequence[Entry], new_ids: set[int]
) -> Counter[str]:
    ids = ids_of(connection, [entry.hash for entry in entries])
    if any(entry.hash not in ids for entry in entries):
        raise Outdated
    stored = rows_at(connection, [entry.location for entry in entries])
    vanished = _vanished_files(connection, set(ids.values()) - new_ids)

    outcomes: Counter[str] = Counter()
    files, origins = [], []
    for entry in entries:
        image_id = ids[entry.hash]
        row = FileRow(entry.location, image_id, entry.size, entry.mtime_ns, entry.inode, entry.tags)
        if before := stored.get(row.location):
            outcome = "unchanged" if before.image_id == image_id else "replaced"
        elif row.is_on_disk and vanished.get(image_id):
            outcome = "moved"
            origin = _take_origin(row, vanished[image_id])
            origins.append((origin, row))
            row = replace(row, tags=origin.tags | row.tags)
        else:
            outcome = "added" if image_id in new_ids else "copied"
        new_ids = new_ids - {image_id}
        outcomes[outcome] += 1
        files.append((row, entry.embedded))
    put_files(connection, files)
    _forget_origins(connection, origins)
    return outcomes


def _vanished_files(connection: Connection, image_ids: set[int]) -> dict[int, list[FileRow]]:
    return {
        image_id: [row for row in rows if row.is_on_disk and is_gone(row.location)]
        for image_id, rows in rows_of(connection, list(image_ids)).items()
    }


def _take_origin(row: FileRow, vanished: list[FileRow]) -> FileRow:
    """Of several vanished copies, take the same file, or else the one with the likest path."""

    def likeness(other: FileRow) -> tuple[bool, int]:
        names = zip(row.location.split(b"/")[::-1], other.location.split(b"/")[::-1], strict=False)
        return other.inode == row.inode, sum(ours == theirs for ours, theirs in names)

    origin = max(vanished, key=likeness)
    vanished.remove(origin)
    return origin


def _forget_origins(connection: Connection, moves: list[tuple[FileRow, FileRow]]) -> None:
    """A path on an offline disk stays, with its own tags, unless its very file has turned up."""
    if moves:
        roots = Roots(connection)
        left = [
            origin.location
            for origin, row in moves
            if origin.inode == row.inode or not roots.offline_above(origin.location)
        ]
        delete_files(connection, left)
