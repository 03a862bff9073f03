"""Every command, the Python API, SQL and HTTP, on a small and on a large input.

    python benchmarks/interfaces.py PHOTOS [--size 1000]

Small is 10 stored photographs and a crop as the query. Large is 1,000, and a 12-megapixel query.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from PIL import Image
from region_cost import temporary_database
from serve import Client, serving

import retrieval
from retrieval import Collection, compare
from retrieval.pictures.discovery import Found, find_pictures
from retrieval.store import server

# All that a search imports from outside, Typer's own lazy import included.
LIBRARIES = "import cv2, numba, numpy, PIL.Image, psycopg, typer; from pydantic import TypeAdapter"
SHARING = "SELECT * FROM images_sharing_triangles(1) LIMIT 10"
METHODS = ("similar", "regions", "sgmd", "tree", "blobs", "tsr5d", "tsr1d", "tsr", "psr", "bof")
MOST_PAGES = 100


def milliseconds(work, times):
    taken = []
    for _ in range(times):
        begun = time.perf_counter()
        work()
        taken.append(1000 * (time.perf_counter() - begun))
    return median(taken)


def python(*arguments, **environment):
    ran = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, env=os.environ | environment
    )
    assert ran.returncode in (0, 1) and b"Traceback" not in ran.stderr, ran.stderr


def timings(pictures, query_size, db, folder):
    (photos := folder / "photos").mkdir(parents=True)
    source, *_ = [
        shutil.copy(path, photos / f"{n}{path.suffix}") for n, path in enumerate(pictures)
    ]
    query = folder / "query.jpg"
    with Image.open(source) as picture:
        part = picture.crop((0, 0, picture.width * 2 // 3, picture.height * 2 // 3))
        part.resize(query_size or part.size).convert("RGB").save(query)
    first, *rest = (Image.open(path).convert("RGB") for path in pictures[:MOST_PAGES])
    first.save(document := folder / "document.pdf", save_all=True, append_images=rest)

    def command(*arguments, times=1):
        return milliseconds(lambda: python("-m", "retrieval", *arguments), times)

    os.environ.update(RETRIEVAL_DB=str(db), RETRIEVAL_COLLECTION=folder.name)
    yield "`ingest`", command("ingest", photos)
    yield "`ingest`, nothing changed", command("ingest", photos)
    yield "`ingest`, a PDF", command("ingest", document, "--collection", f"{folder.name}_pdf")
    yield "`--help`", command("--help", times=3)
    importing = milliseconds(lambda: python("-c", LIBRARIES, OPENBLAS_NUM_THREADS="1"), 7)
    yield "Importing a search's libraries", importing
    yield "`search`", command("search", query, times=7)
    for method in METHODS:
        yield f"`search --method {method}`", command("search", query, "--method", method, times=3)
    yield "`search --html`", command("search", query, "--html", folder / "report.html")
    yield "`compare`", command("compare", query, source, times=3)
    yield "`annotate`", command("annotate", query)
    yield "`status`", command("status")
    yield "`duplicates`", command("duplicates")
    yield "`duplicates --discard`, after that", command("duplicates", "--discard")

    with Collection(db, folder.name) as collection, collection.connection() as connection:
        yield "Python `search`", milliseconds(lambda: collection.search(query), 15)
        yield "Python `search` by id", milliseconds(lambda: collection.search(1), 15)
        regions = milliseconds(lambda: collection.search(query, method="regions"), 15)
        yield "Python `search`, `regions`", regions
        yield "Python `compare`", milliseconds(lambda: compare(query, source), 5)
        yield (
            "SQL `images_sharing_triangles`",
            milliseconds(lambda: connection.execute(SHARING), 15),
        )

    with serving(str(db)) as (_, url):
        client, upload = Client(url), query.read_bytes()
        assert "results" in client.search(upload)
        yield "HTTP search", milliseconds(lambda: client.search(upload), 15)

    yield "`db backup`", command("db", "backup", folder / "backup")
    yield "`db restore`", command("db", "restore", folder / "backup", "--overwrite")
    yield "`reindex --detail low`", command("reindex", "--detail", "low")
    yield "`prune`", command("prune")
    yield "`remove`, one file", command("remove", source)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("--size", type=int, default=1000, help="of the large collection")
    given = parser.parse_args()
    # As an install does. Under PYTHONDONTWRITEBYTECODE, a checkout is compiled at every start.
    compileall.compile_dir(retrieval.__path__[0], quiet=1)
    pictures = sorted(
        each.path for each in find_pictures([given.photos]) if isinstance(each, Found)
    )
    with temporary_database() as db:
        server.ensure_running(db)
        python("-m", "retrieval", "ingest", pictures[0], "--db", db)  # Compiling is not timed.
        small = dict(timings(pictures[:10], None, db, db.with_name("small")))
        large = dict(timings(pictures[: given.size], (4000, 3000), db, db.with_name("large")))
    print("| Milliseconds | Small | Large |\n| --- | --- | --- |")
    for name in small:
        print(f"| {name} | {small[name]:,.0f} | {large[name]:,.0f} |")


if __name__ == "__main__":
    main()
