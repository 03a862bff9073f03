"""What `retrieval duplicates` finds among planted reuse, and what it costs beside the ingest.

    python benchmarks/duplicates.py fragments PHOTOS [--sheets FOLDER]
    python benchmarks/duplicates.py copies PHOTOS
    python benchmarks/duplicates.py clones PHOTOS [--sheets FOLDER]

`--sheets` draws up to 100 of the reported pairs that were not planted, to be judged by eye.
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil

from retrieval import Collection
from retrieval.store import server

PLANTED = 300
ADDED_LATER = 100
COPIES = 1000
TILE = 190
SHEET = (5, 4)  # rows and columns of pairs


def save(path, pixels, quality=90):
    path.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(path), pixels, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])
    return path


def fragment(photo, random):
    """15 to 50% of a photograph. Each edit has one chance in three."""
    mirror, turn, rescale, tilt, fade, paste = random.random(6) < 1 / 3
    whole = np.array(photo.shape[1::-1])
    size = (whole * random.uniform(0.15, 0.5) ** 0.5).astype(int)
    x, y = random.integers(whole - size + 1)
    part = photo[y : y + size[1], x : x + size[0]][:, :: -1 if mirror else 1]
    if rescale:
        size = (size * 2 ** random.uniform(-0.7, 1.3)).astype(int)
    part = cv2.resize(part, size, interpolation=cv2.INTER_AREA)
    if fade:
        part = np.uint8(255 * (part / 255) ** random.uniform(0.6, 1.6))

    corners = size * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    moved = (corners + tilt * size * random.uniform(-0.1, 0.1, (4, 2))) @ (1, 1j)
    moved *= np.exp(turn * 2j * np.pi * random.random())
    moved = np.column_stack([moved.real - moved.real.min(), moved.imag - moved.imag.min()])
    margin = paste * 0.3 * moved.max(axis=0)
    extent = np.ceil(moved.max(axis=0) + 2 * margin).astype(int)
    # Blotches for a host, since a photograph from the collection would make a pair of its own.
    host = random.integers(0 if paste else 255, 256, (20, 20, 3), np.uint8)
    canvas = cv2.resize(host, extent, interpolation=cv2.INTER_CUBIC)
    warp = cv2.getPerspectiveTransform(np.float32(corners), np.float32(moved + margin))
    cv2.warpPerspective(part, warp, extent, canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return canvas, random.integers(30, 60) if fade else 90


def with_a_clone(photo, random):
    """A square of 30% of the shorter side, copied to the other half in any of 8 poses."""
    pixels = np.array(photo if photo.shape[1] >= photo.shape[0] else np.rot90(photo))
    height, width = pixels.shape[:2]
    side = round(0.3 * height)
    y, to_y = random.integers(height - side, size=2)
    x, to_x = random.integers(width // 2 - side, size=2) + np.array([0, width // 2])
    patch = pixels[y : y + side, x : x + side][:, :: random.choice([1, -1])]
    pixels[to_y : to_y + side, to_x : to_x + side] = np.rot90(patch, random.integers(4))
    return pixels


@contextmanager
def timed(title, pictures):
    """Seconds on the clock, and of CPU in this process and in the server."""
    with pictures.connection() as connection:
        postmaster = psutil.Process(connection.info.backend_pid).parent()

    def server_seconds():
        return sum(sum(each.cpu_times()[:4]) for each in [postmaster, *postmaster.children()])

    begun = np.array([time.perf_counter(), time.process_time(), server_seconds()])
    yield
    clock, own, servers = [time.perf_counter(), time.process_time(), server_seconds()] - begun
    print(f"{title}: {clock:.1f} s; CPU {own:.1f} s and {servers:.1f} s in the server", flush=True)


def run(pictures, paths, **scope):
    with timed("Ingest", pictures):
        pictures.ingest(paths)
    with timed("Duplicates", pictures):
        searches = pictures.find_duplicates(**scope)
        groups = list(pictures.duplicates(**scope))
    pairs = [pair for group in groups for pair in group.pairs]
    numbered = sum(group.number is not None for group in groups)
    print(f"{searches:,} searches, {len(pairs):,} pairs, {numbered:,} groups")
    return pairs


def files_of(pair):
    return frozenset({Path(pair.a.path), Path(pair.b.path)})


def fragments(pictures, photos, scratch, random):
    def plant(folder, sources):
        for number, source in enumerate(sources):
            made = fragment(cv2.imread(str(source)), random)
            yield frozenset({source, save(scratch / f"{folder}/{number}.jpg", *made)})

    planted = set(plant("planted", photos[:PLANTED]))
    pairs = run(pictures, [*photos, scratch / "planted"])
    found = {files_of(pair): pair for pair in pairs}
    print(f"Found {len(planted & found.keys())} of {len(planted)} planted pairs")

    later = set(plant("later", photos[-ADDED_LATER:]))
    pictures.ingest(scratch / "later")
    with timed(f"Duplicates after {len(later)} more", pictures):
        searches = pictures.find_duplicates()
    now = {files_of(pair) for group in pictures.duplicates() for pair in group.pairs}
    print(f"{searches} searches found {len(later & now)} of their sources")
    return [pair for files, pair in found.items() if files not in planted]


def copies(pictures, photos, scratch, random):
    original = cv2.imread(str(photos[0]))
    for number in range(COPIES):
        scale = random.uniform(0.6, 1)
        copy = cv2.resize(original, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        save(scratch / f"copies/{number}.jpg", copy, random.integers(50, 96))
    run(pictures, scratch / "copies")
    return []


def clones(pictures, photos, scratch, random):
    for number, source in enumerate(photos[:PLANTED]):
        save(scratch / f"forged/{number}.jpg", with_a_clone(cv2.imread(str(source)), random))
    honest = photos[PLANTED : PLANTED + 1000]
    pairs = run(pictures, [*honest, scratch / "forged"], within=True)
    flagged = {Path(pair.a.path): pair for pair in pairs}
    others = [flagged[path] for path in honest if path in flagged]
    print(f"Flagged {len(flagged) - len(others)} of {PLANTED} pictures with a planted clone,")
    print(f"and {len(others)} of {len(honest):,} untouched ones")
    return others


def tile(path, points):
    pixels = cv2.imread(path)
    zoom = (TILE - 4) / max(pixels.shape)
    pixels = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    cv2.polylines(pixels, [cv2.convexHull(np.int32(points * zoom))], True, (0, 255, 0))
    return np.pad(pixels, [(0, TILE - length) for length in pixels.shape[:2]] + [(0, 0)])


def draw_sheets(pairs, folder):
    """Each pair side by side, with the hull of its verified points."""
    cells = []
    for number, pair in enumerate(pairs):
        points = pair.evidence.points
        cell = np.hstack([tile(pair.a.path, points[:, :2]), tile(pair.b.path, points[:, 2:])])
        cell = np.pad(cell, [(16, 0), (0, 12), (0, 0)], constant_values=255)
        caption = f"{number}: {pair.evidence.relation}, {pair.evidence.inliers} inliers"
        cells.append(cv2.putText(cell, caption, (0, 12), cv2.FONT_HERSHEY_PLAIN, 1, (0, 0, 0)))
    folder.mkdir(exist_ok=True)
    rows, columns = SHEET
    cells += [np.full_like(cell, 255) for cell in cells[:1]] * (-len(cells) % (rows * columns))
    lines = [np.hstack(cells[first : first + columns]) for first in range(0, len(cells), columns)]
    for first in range(0, len(lines), rows):
        sheet = np.vstack(lines[first : first + rows])
        cv2.imwrite(str(folder / f"sheet{first // rows}.png"), sheet)


def main():
    cases = {case.__name__: case for case in (fragments, copies, clones)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--sheets", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    random = np.random.default_rng(given.seed)
    photos = list(random.permutation(sorted(given.photos.absolute().rglob("*.jpg"))))

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        try:
            # Starts the server and compiles the kernels, neither of which is being measured.
            with Collection(scratch / "database", "warm") as pictures:
                pictures.ingest([photos[0], save(scratch / "warm.jpg", cv2.imread(str(photos[0])))])
                pictures.find_duplicates()
            with Collection(scratch / "database", given.case) as pictures:
                others = cases[given.case](pictures, photos, scratch, random)
        finally:
            server.stop(scratch / "database")
        unproven = [pair for pair in others if not pair.identical]
        print(f"{len(others):,} other pairs, {len(others) - len(unproven):,} of them identical")
        if given.sheets:
            draw_sheets(random.permutation(unproven)[:100], given.sheets)


if __name__ == "__main__":
    main()
