"""The product beside its rivals, then every interface, in one run.

    python benchmarks/rivals.py KIT DATA --rivals-python PYTHON

KIT holds the task builder, the scorer and the rivals (make_task.py, score.py, peers.py). DATA holds
photos/, dvd_covers/ and coil-100/. PYTHON has the rivals' libraries. Run nothing else meanwhile.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import interfaces

from retrieval import Collection
from retrieval.indexes import query
from retrieval.search import locating as triangles
from retrieval.search import searcher
from retrieval.store import server

RIVALS = {"dinov2": "DINOv2-small", "colmap": "COLMAP", "phash": "pHash"}
FIGURES = ("map", "found", "false_matches", "wrong_matches", "outline_iou")
TOP = 100


def run(*arguments):
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=True)


class Bench:
    def __init__(self, kit, data, scratch):
        self.kit, self.data, self.scratch, self.db = kit, data, scratch, scratch / "database"

    def task(self, kind, seed):
        options = {
            "fragments": ("--size", 1000, "--queries", 300),
            "shots": ("--size", 1000, "--sets", self.data / "dvd_covers"),
            "objects": ("--size", 600, "--queries", 200, "--coil", self.data / "coil-100"),
        }[kind]
        folder = self.scratch / f"{kind}_{seed}"
        photos = ("--photos", self.data / "photos", "--seed", seed)
        run(sys.executable, self.kit / "make_task.py", kind, folder, *photos, *options)
        return folder

    def score(self, task, lines):
        (results := task / "results.jsonl").write_text(lines)
        return json.loads(run(sys.executable, self.kit / "score.py", task, results).stdout)

    def ours(self, task, detail="normal"):
        """Whole commands, from files to answers."""
        command = (sys.executable, "-m", "retrieval")
        place = ("--db", self.db, "--collection", task.name)
        begun = time.perf_counter()
        run(*command, "ingest", task / "collection", "--detail", detail, *place)
        ingested = time.perf_counter()
        listing = ("--top", TOP, "--candidates", "--format", "jsonl")
        lines = run(*command, "search", task / "queries", *listing, *place).stdout
        searched = time.perf_counter()
        with Collection(self.db, task.name) as collection:
            status = collection.status()
        return self.score(task, lines) | {
            "ingest_images_per_s": status.images / (ingested - begun),
            "queries_per_s": len(lines.splitlines()) / (searched - ingested),
            "kilobytes": status.bytes / status.images / 1e3,
        }

    def look_up_ms(self, task):
        """A batch whose decoding and keypoints are remembered from the batch before it."""
        opened, viewed, synthesised = {}, {}, {}
        open_query, view_of = query.open_query, query.view_of
        synthesise = triangles.synthesised_views

        def remembered(store, key, make):
            return store[key] if key in store else store.setdefault(key, make())

        with (
            mock.patch.object(searcher, "open_query", lambda path, *rest: remembered(
                opened, path, lambda: open_query(path, *rest))),
            mock.patch.object(triangles, "view_of", lambda picture, *rest: remembered(
                viewed, picture, lambda: view_of(picture, *rest))),
            mock.patch.object(triangles, "synthesised_views", lambda pixels, *rest: remembered(
                synthesised, pixels.ctypes.data, lambda: list(synthesise(pixels, *rest)))),
            Collection(self.db, task.name) as collection,
        ):  # fmt: skip
            paths = sorted((task / "queries").iterdir())
            for _ in range(2):
                begun = time.perf_counter()
                list(collection.search_many(paths, top=TOP, candidates=True))
            return 1000 * (time.perf_counter() - begun) / len(paths)

    def rival(self, name, task, python):
        ran = run(python, self.kit / "peers.py", name, task)
        return self.score(task, ran.stdout) | json.loads(ran.stderr.splitlines()[-1])


def print_quality(bench, seeds):
    print("| Task | Seed | mAP | Found | False | Wrong | Outline IoU | Worst kind | KB an image |")
    print("| --- " * 9 + "|")
    for kind, detail in ("fragments", "normal"), ("shots", "normal"), ("objects", "high"):
        for seed in seeds:
            ours = bench.ours(bench.task(kind, seed), detail)
            worst = min(ours["map_by_kind"].items(), key=lambda each: each[1])
            cells = [f"`{kind}`", seed, *(ours.get(name, "") for name in FIGURES)]
            cells += [
                "{} {}".format(*worst) if kind == "fragments" else "",
                round(ours["kilobytes"]),
            ]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_speed(bench, seed, rivals, python):
    task = bench.task("fragments", seed)
    ours = bench.ours(task) | {"index_ms_per_query": bench.look_up_ms(task)}
    print("\n| System | mAP | Ingest, images/s | Queries/s | Look-up, ms |\n" + "| --- " * 5 + "|")
    rates, look_up = ("ingest_images_per_s", "queries_per_s"), "index_ms_per_query"
    cells = [f"{ours[name]:.1f}" for name in (*rates, look_up)]
    print(f"| retrieval | {ours['map']} |", " | ".join(cells), "|", flush=True)
    for name in rivals:
        theirs = bench.rival(name, task, python)
        cells = [f"{theirs[rate]} ({ours[rate] / theirs[rate]:.2g}×)" for rate in rates]
        cells.append(f"{theirs[look_up]} ({theirs[look_up] / ours[look_up]:.2g}×)")
        print(f"| {RIVALS[name]} | {theirs['map']} |", " | ".join(cells), "|", flush=True)
    return task


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kit", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rivals-python", default=sys.executable)
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--seeds", nargs="*", type=int, default=[1, 2], help="for quality")
    parser.add_argument("--speed-seed", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.kit, arguments.data, Path(scratch))
        try:
            server.ensure_running(bench.db)
            print_quality(bench, arguments.seeds)
            task = print_speed(
                bench, arguments.speed_seed, arguments.rivals, arguments.rivals_python
            )
            interfaces.print_timings(task, bench.db, bench.scratch)
        finally:
            server.stop(bench.db)


if __name__ == "__main__":
    main()
