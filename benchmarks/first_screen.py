"""How long each view of the page takes to show its first screen, as a collection grows.

    python benchmarks/first_screen.py PICTURES

The first 300 pictures go into two temporary collections. One is then filled up with synthetic
rows. In both, one image in twenty has an identical file. It needs Chromium on the path.
"""

import argparse
import shutil
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright
from serve import serving

from retrieval import Collection
from retrieval.pictures.discovery import find_pictures
from retrieval.store import server

_REAL = 300
_VIEWS = {
    "The collection": "",
    "Sorted by name": "order=name",
    "Found by name": "name=real",
    "Duplicates": "view=duplicates",
}

# Browsing reads no signatures, so these images have none. They sort after the real ones.
_FILL_UP = """
    WITH made AS (
        INSERT INTO images (hash, width, height)
        SELECT sha256(int4send(n)), 640, 480 FROM generate_series(1, %s) AS n RETURNING id
    ), named AS (
        SELECT id, concat(%s::text, '/synthetic/', side, mod(id, 40), '/zz', id, '.jpg') AS path
        FROM made, unnest(CASE mod(id, 20) WHEN 0 THEN '{a,b}'::text[] ELSE '{a}' END) AS side
    )
    INSERT INTO files (location, path, image_id, tags, embedded, size, mtime_ns)
    SELECT convert_to(path, 'UTF8'), path, id, '{}', '{}', 1, 1 FROM named
"""

_IS_DRAWN = """() => {
    const seen = [...document.querySelectorAll("main:not([hidden]) .card .picture")]
        .filter((picture) => picture.getBoundingClientRect().top < innerHeight);
    return seen.length && seen.every((picture) => picture.firstChild);
}"""


def first_screen(browser: Browser, url: str) -> float:
    """Milliseconds from asking for a page until every picture in sight is there."""
    with browser.new_page(viewport={"width": 1280, "height": 800}) as page:
        start = time.perf_counter()
        page.goto(url)
        page.wait_for_function(_IS_DRAWN, timeout=120_000)
        return 1000 * (time.perf_counter() - start)


def copy_pictures(source: Path, folder: Path) -> None:
    folder.mkdir()
    for number, file in enumerate(islice(find_pictures([source]), _REAL)):
        for copy in "ab" if number % 20 == 0 else "a":
            shutil.copy(file.path, folder / f"{number}{copy}{file.path.suffix}")


def measure(urls: list[str], rounds: int) -> None:
    """The two collections take turns, so that both meet the same machine."""
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for name, query in _VIEWS.items():
            times = [
                [first_screen(browser, f"{url}&{query}") for url in urls] for _ in range(rounds)
            ]
            small, large = map(median, zip(*times, strict=True))
            print(
                f"{name}: {small:.0f} ms and {large:.0f} ms, {large / small:.2f} times", flush=True
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--images", type=int, default=20_000, help="in the larger collection")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        db = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(server.stop, db)
        copy_pictures(given.pictures, folder / "real")
        urls = []
        for name, total in ("small", _REAL), ("large", given.images):
            collection = stack.enter_context(Collection(db, name))
            collection.ingest(folder / "real", detail="low")
            with collection.connection() as connection:
                connection.execute(_FILL_UP, [total - _REAL, str(folder)])
                connection.execute("VACUUM ANALYZE images, files")
            urls.append(stack.enter_context(serving(collection.database.url, name))[1])
        measure(urls, given.rounds)


if __name__ == "__main__":
    main()
