"""Ingest rate, memory and size as a collection grows, and the cost of ingesting it again.

    python benchmarks/ingest.py FOLDER... --sizes 1000 10000 20000

Each size is a random sample of the same pictures, ingested by the command line into a fresh
collection of a temporary server. The last column is the rate of adding to that collection.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from retrieval import Collection
from retrieval.pictures.discovery import Found, find_pictures
from retrieval.store import server

ADDED_LATER = 1000


def link(pictures: list[Path], folder: Path) -> Path:
    folder.mkdir()
    for number, picture in enumerate(pictures):
        (folder / f"{number}{picture.suffix}").symlink_to(picture)
    return folder


def ingest(folder: Path, db: Path, collection: str) -> tuple[float, float]:
    """The command's seconds and its peak megabytes, leaving out the server's."""
    arguments = ["ingest", str(folder), "--db", str(db), "--collection", collection]
    begun = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "retrieval", *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the ingest failed")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - begun, peak_bytes / 1e6


def measure(pictures: list[Path], size: int, scratch: Path) -> str:
    db, name = scratch / "database", f"size_{size}"
    folder = link(pictures[:size], scratch / name)
    seconds, megabytes = ingest(folder, db, name)
    again, _ = ingest(folder, db, name)
    with Collection(db, name) as collection:
        status = collection.status()
    later, _ = ingest(link(pictures[-ADDED_LATER:], scratch / f"{name}_later"), db, name)
    return (
        f"| {size:,} | {size / seconds:.0f} | {megabytes:.0f} | "
        f"{status.bytes / status.images / 1e3:.0f} | {again:.2f} s, {again / seconds:.1%} | "
        f"{ADDED_LATER / later:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10000])
    given = parser.parse_args()
    pictures = [found.path for found in find_pictures(given.folders) if isinstance(found, Found)]
    if len(pictures) < max(given.sizes) + ADDED_LATER:
        parser.error(f"{len(pictures):,} pictures are too few for these sizes")
    random.Random(0).shuffle(pictures)

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        try:
            # Starts the server and compiles the kernels, neither of which is being measured.
            ingest(link(pictures[:10], scratch / "warm"), scratch / "database", "warm")
            print("| Files | Files/s | Peak MB | KB an image | Rerun | 1,000 more, files/s |")
            print("| --- " * 6 + "|")
            for size in given.sizes:
                print(measure(pictures, size, scratch), flush=True)
        finally:
            server.stop(scratch / "database")


if __name__ == "__main__":
    main()
