"""Table 3 of the region graph paper: 1-NN accuracy, averaged over six numbers of classes.

    python benchmarks/region_paper.py COIL CALTECH

The paper gives each subset the vocabulary size that does best on its queries. The second column
chooses the size on the stored pictures instead, each classified by the others.
"""

import argparse
from pathlib import Path

import numpy as np
from labelled_sets import Split, caltech, coil

from retrieval.pictures.decoding import decode
from retrieval.regions.blobs import BlobVocabulary
from retrieval.regions.graph import GraphStack, RegionGraph, describe_regions
from retrieval.regions.histograms import histogram_distance
from retrieval.regions.sgmd import sgmd
from retrieval.regions.training import train_blobs
from retrieval.regions.tree_distance import tree_distance
from retrieval.workers import one_thread_per_call

METHODS = {"blobs": histogram_distance, "tree": tree_distance, "sgmd": sgmd}
CLASSES = (5, 10, 20, 40, 80, 100)
SIZES = (16, 64, 256, 1024)
QUERY_STEP, VALIDATION_STEP = 3, 12


def describe(paths: list[Path]) -> list[RegionGraph]:
    pictures = (decode(path.read_bytes()).pixels for path in paths)
    return [describe_regions(pixels, BlobVocabulary.default()) for pixels in pictures]


def labelled(graph: RegionGraph, vocabulary: BlobVocabulary) -> np.ndarray:
    regions = graph.regions.copy()
    regions["blob"] = vocabulary.label(graph.features)
    return regions


def accuracies(distances: np.ndarray, classes: np.ndarray, stored: np.ndarray) -> list[float]:
    """For each subset of the classes, which are drawn at random."""
    order = np.random.default_rng(0).permutation(stored.max() + 1)
    found = []
    for count in CLASSES:
        rows, columns = np.isin(classes, order[:count]), np.isin(stored, order[:count])
        nearest = distances[rows][:, columns].argmin(axis=1)
        found.append(np.mean(stored[columns][nearest] == classes[rows]))
    return found


def measure(split: Split) -> None:
    stored, queries = describe(split.stored), describe(split.queries[::QUERY_STEP])
    parts = zip(*((graph.regions, graph.features, graph.summary) for graph in stored), strict=True)
    sample = [np.concatenate(part) for part in parts]
    held_out = np.arange(0, len(stored), VALIDATION_STEP)
    classes = split.stored_classes
    tested, validated = ({name: [] for name in METHODS} for _ in range(2))
    for size in SIZES:
        vocabulary = train_blobs(*sample, size)
        graphs = [labelled(graph, vocabulary) for graph in stored]
        stack = GraphStack.from_sizes(np.concatenate(graphs), [len(graph) for graph in graphs])
        for name, distance in METHODS.items():
            matrix = np.array([distance(labelled(query, vocabulary), stack) for query in queries])
            tested[name].append(accuracies(matrix, split.query_classes[::QUERY_STEP], classes))
            matrix = np.array([distance(graphs[place], stack) for place in held_out])
            matrix[range(len(held_out)), held_out] = np.inf
            validated[name].append(accuracies(matrix, classes[held_out], classes))
    for name in METHODS:
        test, chosen = np.array(tested[name]), np.argmax(validated[name], axis=0)
        best, honest = test.max(axis=0).mean(), test[chosen, range(len(CLASSES))].mean()
        print(f"| {split.name} | {name} | {best:.1%} | {honest:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("coil", type=Path)
    parser.add_argument("caltech", type=Path)
    arguments = parser.parse_args()
    print("| Set | Method | Size chosen on the queries | Size chosen on stored pictures |")
    with one_thread_per_call():
        measure(coil(arguments.coil))
        measure(caltech(arguments.caltech))
