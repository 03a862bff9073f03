"""Measure a model on pictures in a folder per class, such as Caltech-101.

    python benchmarks/models.py FOLDER --model dinov2 --per-class 20 --db DATABASE

Each query is a stored picture, and its own image is left out of its results. "Exact" compares the
query's vector with every stored one. `--unquantised` does that with the makers' own model and
preprocessing too, and needs PyTorch and `transformers`.
"""

import argparse
import random
from pathlib import Path

import numpy as np

from retrieval import Collection
from retrieval.models import MODELS, load

_VECTORS = """
    SELECT DISTINCT ON (image_id) image_id, path, vector
    FROM image_vectors JOIN files USING (image_id) WHERE name = %s ORDER BY image_id, path
"""


def sample(folder: Path, per_class: int) -> list[Path]:
    """The same pictures on every run. A smaller sample is part of a larger one."""
    chooser, chosen = random.Random(0), []
    for kind in sorted(folder.iterdir()):
        if kind.is_dir() and kind.name != "BACKGROUND_Google":
            pictures = sorted(kind.glob("*.jpg"))
            chosen += chooser.sample(pictures, min(len(pictures), max(per_class, 20)))[:per_class]
    return chosen


def by_picture(photos: Collection, model: str, kinds: dict, vectors: np.ndarray, step: int) -> None:
    ids = np.array(list(kinds))
    queries, cosines = ids[::step], vectors[::step] @ vectors.T
    cosines[queries[:, None] == ids] = -1
    exact = ids[np.argsort(-cosines, axis=1)[:, :10]]
    rankings = {"exact": exact.tolist()}
    for method in model, "similar":
        answers = photos.search_many(queries, method=method, top=11)
        rankings[method] = [
            [result.id for result in answer.results if result.id != query][:10]
            for query, answer in zip(queries, answers, strict=True)
        ]
    for method, found in rankings.items():
        right = [kinds[best[0]] == kinds[query] for query, best in zip(queries, found, strict=True)]
        print(f"{method}: the first has the right class for {np.mean(right):.3f} of {len(right)}")
    print(f"the shortlist holds {_overlap(rankings[model], exact):.3f} of the exact ten nearest")


def by_text(photos: Collection, model: str, kinds: dict, vectors: np.ndarray) -> None:
    ids, names, embedder = np.array(list(kinds)), sorted(set(kinds.values())), load(model)
    texts = [name.replace("_", " ") for name in names]
    exact = [ids[np.argsort(-vectors @ embedder.embed_text(text))[:5]] for text in texts]
    searched = [[result.id for result in photos.search_text(t, top=5).results] for t in texts]
    for method, found in {"exact": exact, "--text": searched}.items():
        right = [kinds[id] == name for name, best in zip(names, found, strict=True) for id in best]
        print(f"{method}: precision at 5 by class names is {np.mean(right):.3f}")


def unquantised(model: str, paths: list[Path], step: int) -> None:
    import torch
    from PIL import Image
    from transformers import AutoModel, AutoProcessor

    repository, kinds = MODELS[model].repository, np.array([path.parent.name for path in paths])
    network, prepare = (each.from_pretrained(repository) for each in (AutoModel, AutoProcessor))

    @torch.inference_mode()
    def vector(tower, **given):
        found = tower(**prepare(**given, return_tensors="pt")).pooler_output[0].numpy()
        return found / np.linalg.norm(found)

    tower = network.vision_model if MODELS[model].reads_text else network
    vectors = np.array([vector(tower, images=Image.open(path).convert("RGB")) for path in paths])
    cosines = vectors @ vectors.T - 2 * np.eye(len(paths))
    right = (kinds[cosines.argmax(axis=1)] == kinds)[::step]
    print(f"unquantised: the first has the right class for {right.mean():.3f} of {len(right)}")
    if MODELS[model].reads_text:
        right = []
        for name in sorted(set(kinds)):
            text = vector(network.text_model, text=name.replace("_", " "), padding="max_length")
            right.append(kinds[np.argsort(-vectors @ text)[:5]] == name)
        print(f"unquantised: precision at 5 by class names is {np.mean(right):.3f}")


def _overlap(found: list, exact: np.ndarray) -> float:
    return np.mean([np.isin(wanted, got) for got, wanted in zip(found, exact, strict=True)]).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", choices=MODELS, default="dinov2")
    parser.add_argument("--per-class", type=int, default=20)
    parser.add_argument("--step", type=int, default=1, help="Every so many images are queries.")
    parser.add_argument("--unquantised", action="store_true")
    parser.add_argument("--db", required=True)
    given = parser.parse_args()
    with Collection(given.db, f"{given.model}_{given.per_class}") as photos:
        photos.ingest(sample(given.folder, given.per_class), model=given.model)
        with photos.connection() as connection:
            rows = connection.execute(_VECTORS, [given.model]).fetchall()
        kinds = {id: Path(path).parent.name for id, path, _ in rows}
        vectors = np.array([vector for *_, vector in rows], np.float32)
        print(f"{len(kinds):,} images")
        by_picture(photos, given.model, kinds, vectors, given.step)
        if MODELS[given.model].reads_text:
            by_text(photos, given.model, kinds, vectors)
    if given.unquantised:
        unquantised(given.model, [Path(path) for _, path, _ in rows], given.step)


if __name__ == "__main__":
    main()
