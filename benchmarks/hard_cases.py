"""What is not a flat copy of a photograph, and what only looks like a match.

    python benchmarks/hard_cases.py PHOTOS COIL BUILDINGS [--detail high] [--seed N]

All cases share one collection, in a temporary server. A query is a right answer if its first
result is a verified match of a right picture, and a false match if any wrong picture is verified.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import patterns

from retrieval import Collection
from retrieval.pictures.decoding import decode
from retrieval.pictures.samples import turned_crop
from retrieval.store import server

EACH = 50


class Cases:
    """Writes the collection, and lists each case's queries with the name that is their answer."""

    def __init__(self, folder, photos, seed):
        self.folder, self.random = folder, np.random.default_rng(seed)
        shuffled = map(read, self.random.permutation(sorted(photos.iterdir())))
        self.photos = (photo for photo in shuffled if min(photo.shape[:2]) >= 300)
        self.queries = defaultdict(list)

    def store(self, name, pixels):
        (self.folder / f"{name}.jpg").write_bytes(jpeg(pixels))

    def ask(self, case, pixels, answer=None):
        self.queries[case].append((jpeg(pixels), answer))

    def part(self, pixels, share, turned=True):
        """A crop with this share of the area."""
        size = np.array(pixels.shape[1::-1])
        part = (size * share**0.5).astype(int)
        margin = np.minimum(np.hypot(*part), size) / 2 if turned else part / 2
        centre = self.random.uniform(margin, size - margin)
        rotation = self.random.uniform(0, 360) * turned
        return turned_crop(pixels, centre, tuple(part.tolist()), rotation, mirrored=turned)[0]

    def add_patterns(self):
        kinds = patterns.checkerboard, patterns.brick_wall, patterns.page_of_text
        for make in (*kinds, patterns.blank_frame):
            kind = make.__name__.replace("_", " ")
            for number in range(EACH // 2):
                self.store(f"{kind} {number}", stored := make(self.random))
                if make is patterns.page_of_text:
                    self.ask("A fifth of a stored page", self.part(stored, 0.2), f"{kind} {number}")
                other = make(self.random)
                self.ask(f"Unrelated {kind}", other)
                self.ask(f"Unrelated {kind}", self.part(other, 0.15))

    def add_watermarks(self):
        for number in range(EACH):
            photo, name = next(self.photos), f"watermarked {number}"
            self.store(name, patterns.watermarked(photo))
            crop = patterns.watermarked(self.part(photo, 0.3, turned=False))
            self.ask("Crop with a shared watermark", crop, name)
            self.ask("Only the watermark is shared", patterns.watermarked(next(self.photos)))

    def add_copies(self):
        for number in range(EACH):
            photo, drawing = next(self.photos), patterns.line_art(next(self.photos))
            self.store(f"photo {number}", photo)
            self.store(f"drawing {number}", drawing)
            for side in 128, 64:
                self.ask(f"Thumbnail, {side} px", fitted(photo, side), f"photo {number}")
            crop = fitted(self.part(drawing, 0.2), 300)
            self.ask("A fifth of a line drawing", crop, f"drawing {number}")

    def add_mosaics(self):
        for number in range(3):
            tiles = [
                [cv2.resize(next(self.photos), (750, 500)) for _ in range(8)] for _ in range(8)
            ]
            self.store(f"mosaic {number}", mosaic := np.vstack([np.hstack(row) for row in tiles]))
            for share in 0.04, 0.01, 0.0025:
                for _ in range(EACH // 3):
                    case = f"{share * 100:g}% of a 24-megapixel mosaic"
                    self.ask(case, self.part(mosaic, share), f"mosaic {number}")

    def add_objects(self, coil):
        for number in range(1, 101):
            first = 5 * self.random.integers(72)
            views = {
                turn: read(next(coil.glob(f"obj{number}__{(first + turn) % 360}.*")))
                for turn in (0, 10, 20, 30)
            }
            self.store(f"object {number}", views.pop(0))
            for turn, view in views.items():
                self.ask(f"COIL object from {turn}° away", view, f"object {number}")

    def add_buildings(self, buildings):
        for number, path in enumerate(sorted(buildings.iterdir())):
            name = path.stem.rpartition("-")[0]
            if number % 2:
                self.ask("Building from another place", read(path), name)
            else:
                self.store(f"{name}.{number}", read(path))


def read(path):
    return decode(path.read_bytes()).pixels


def jpeg(pixels):
    return cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def fitted(pixels, side):
    scale = side / max(pixels.shape[:2])
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def measure(collection, case, queries):
    right = wrong_parts = wrong_wholes = 0
    answers = collection.search_many(query for query, _ in queries)
    for answer, (_, expected) in zip(answers, queries, strict=True):
        names = [Path(result.path).name.partition(".")[0] for result in answer.results]
        right += names[:1] == [expected]
        wrong = {
            result.evidence.relation
            for name, result in zip(names, answer.results, strict=True)
            if name != expected
        }
        wrong_parts += "shared_part" in wrong
        wrong_wholes += bool(wrong - {"shared_part"})
    found = right if queries[0][1] else ""
    return f"| {case} | {len(queries)} | {found} | {wrong_parts} | {wrong_wholes} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in "photos", "coil", "buildings":
        parser.add_argument(folder, type=Path)
    parser.add_argument("--detail", default="normal")
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, db = Path(scratch, "pictures"), Path(scratch, "database")
        folder.mkdir()
        cases = Cases(folder, arguments.photos, arguments.seed)
        cases.add_patterns()
        cases.add_watermarks()
        cases.add_copies()
        cases.add_mosaics()
        cases.add_objects(arguments.coil)
        cases.add_buildings(arguments.buildings)
        print("| Case | Queries | Found | Other `shared_part` | Other whole match |")
        print("| --- | --- | --- | --- | --- |")
        try:
            with Collection(db) as collection:
                collection.ingest(folder, detail=arguments.detail)
                for case, queries in cases.queries.items():
                    print(measure(collection, case, queries), flush=True)
        finally:
            server.stop(db)


if __name__ == "__main__":
    main()
