"""Pictures within a page: photographs in screenshots, reused panels and cloned areas.

    python benchmarks/pages.py screenshots PHOTOS
    python benchmarks/pages.py figures PHOTOS
    python benchmarks/pages.py charts PHOTOS
    python benchmarks/pages.py clones PHOTOS

A picture counts as found only if one of the match's areas lies where it was put.
"""

import argparse
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import made_pages
import numpy as np
from PIL import Image

from retrieval import Collection
from retrieval.store import server

DISTRACTORS = 200
MIN_INSIDE = 0.8  # of an outline's bounds, which must lie in the true box


def save(image, path, random):
    path.parent.mkdir(exist_ok=True)
    image.save(path, quality=int(random.integers(75, 96)), compress_level=1)
    return path


def lies_in(outline, box):
    low, high = np.min(outline, axis=0), np.max(outline, axis=0)
    shared = (np.minimum(high, box[2:]) - np.maximum(low, box[:2])).clip(0).prod()
    return shared >= MIN_INSIDE * (high - low).prod()


def screenshots(open_collection, photos, count, scratch, random):
    made = []
    for number in range(count):
        photo = next(photos)
        screen, box = made_pages.screenshot(photo, next(photos), random)
        original = save(photo, scratch / f"photos/{number}.jpg", random)
        made.append((original, save(screen, scratch / f"screens/{number}.jpg", random), box))
    for number in range(DISTRACTORS):
        save(next(photos), scratch / f"photos/other{number}.jpg", random)

    for stored, side in ("photos", "query_outline"), ("screens", "outline"):
        with open_collection(stored) as pictures:
            pictures.ingest(scratch / stored)
            found, others, begun = Counter(), 0, time.process_time()
            for photo, screen, box in made:
                query, source = (screen, photo) if stored == "photos" else (photo, screen)
                for result in pictures.search(query).results:
                    if Path(result.path) != source:
                        others += 1
                    elif any(lies_in(getattr(area, side), box) for area in result.evidence.areas):
                        found[str(result.evidence.relation)] += 1
            each = 1000 * (time.process_time() - begun) / count
        print(f"Stored {stored}: {found.total()} of {count} found, {dict(found)},", end=" ")
        print(f"with {others} other results, in {each:.0f} ms of CPU a search")


def figures(open_collection, photos, count, scratch, random):
    def reuses():
        for how in cycle(made_pages.REUSES):
            panel = made_pages.micrograph(next(photos), (480, 360), random)
            yield how, made_pages.reused(panel, how)

    paired_figures(open_collection, photos, islice(reuses(), count), scratch, random)


def charts(open_collection, photos, count, scratch, random):
    """Figures of nothing but charts, which all have the same axes and words."""
    kinds = islice(cycle(made_pages.CHARTS), count)
    reuses = ((kind, 2 * [made_pages.chart((600, 450), random, kind)]) for kind in kinds)
    paired_figures(open_collection, None, reuses, scratch, random)


def paired_figures(open_collection, photos, reuses, scratch, random):
    boxes, kinds = {}, {}
    for number, (how, both) in enumerate(reuses):
        for side, shown in zip("ab", both, strict=True):
            page, box = made_pages.figure(photos, random, shown)
            path = str(save(page, scratch / f"figures/{number}{side}.jpg", random))
            boxes[path], kinds[path] = box, (number, how)
    count = len(boxes) // 2

    with open_collection("figures") as pictures:
        begun = time.process_time()
        pictures.ingest(scratch / "figures")
        ingested = time.process_time()
        pictures.find_duplicates()
        print(f"CPU: {ingested - begun:.1f} s, and {time.process_time() - ingested:.1f} s to pair")
        pairs = [pair for group in pictures.duplicates() for pair in group.pairs]
        searched = [
            (path, result.path, result.evidence)
            for path in sorted(boxes)[::2]
            for result in pictures.search(path).results
            if result.path != path
        ]
    listed = [(pair.a.path, pair.b.path, pair.evidence) for pair in pairs]
    for command, reported in ("duplicates", listed), ("search", searched):
        missed = Counter(how for _, how in set(kinds.values()))
        for a, b, evidence in reported:
            missed[kinds[a][1]] -= kinds[a] == kinds[b] and any(
                lies_in(area.query_outline, boxes[a]) and lies_in(area.outline, boxes[b])
                for area in evidence.areas
            )
        others = len({frozenset((a, b)) for a, b, _ in reported if kinds[a] != kinds[b]})
        print(f"{command}: {count - missed.total()} of {count} located, missing {dict(+missed)};")
        print(f"  {others} of the {2 * count * (count - 1):,} other pairs reported")


def clones(open_collection, photos, count, scratch, random):
    def path_of(kind, number):
        return scratch / f"all/{kind}_{number}.{'png' if number % 2 else 'jpg'}"

    centres = {}
    for number in range(count):
        forged, *both = made_pages.cloned(next(photos), random)
        centres[str(save(forged, path_of("forged", number), random))] = np.array(both)
        save(next(photos), path_of("photo", number), random)
    for number in range(count // 2):
        save(made_pages.figure(photos, random)[0], path_of("figure", number), random)

    with open_collection("clones") as pictures:
        pictures.ingest(scratch / "all")
        begun = time.process_time()
        each = 1000 / pictures.find_duplicates(within=True) * (time.process_time() - begun)
        pairs = [pair for group in pictures.duplicates(within=True) for pair in group.pairs]

    def is_planted(pair):
        area, true = pair.evidence.areas[0], centres[pair.a.path]
        found = np.mean([area.query_outline, area.outline], axis=1)
        error = min(np.linalg.norm(found - both, axis=1).max() for both in (true, true[::-1]))
        return error < 0.15 * min(pair.a.width, pair.a.height)

    found = {pair.a.path for pair in pairs if pair.a.path in centres and is_planted(pair)}
    flagged = Counter(Path(path).stem.split("_")[0] for path in {pair.a.path for pair in pairs})
    print(f"Located {len(found)} of {count} cloned areas, in {each:.0f} ms of CPU a picture.")
    print(f"Flagged {flagged['photo']} of {count} untouched photographs,", end=" ")
    print(f"and {flagged['figure']} of {count // 2} clean figures with charts")


def main():
    cases = {case.__name__: case for case in (screenshots, figures, charts, clones)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the pictures")
    given = parser.parse_args()
    random = np.random.default_rng(given.seed)
    paths = sorted(path for path in given.photos.rglob("*") if path.suffix in (".jpg", ".png"))
    photos = (Image.open(path).convert("RGB") for path in random.permutation(paths))

    with tempfile.TemporaryDirectory() as temporary:
        database, scratch = Path(temporary, "database"), (given.keep or Path(temporary)).absolute()
        scratch.mkdir(exist_ok=True)
        try:
            case = cases[given.case]
            case(lambda name: Collection(database, name), photos, given.count, scratch, random)
        finally:
            server.stop(database)


if __name__ == "__main__":
    main()
