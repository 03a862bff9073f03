"""Pictures of flat shapes, and random region graphs."""

import cv2
import numpy as np

from retrieval.regions.graph import REGION, GraphStack
from retrieval.regions.segmentation import MAX_REGIONS

RED, GREEN, BLUE = (220, 30, 30), (30, 180, 50), (30, 50, 220)
YELLOW, WHITE, BLACK = (240, 220, 40), (250, 250, 250), (10, 10, 10)


def canvas(colour=WHITE, width=240, height=180):
    return np.full((height, width, 3), colour, np.uint8)


def target(picture, centre, radius, colours):
    """Concentric discs, from the outermost colour inwards."""
    for ring, colour in enumerate(colours):
        cv2.circle(picture, centre, round(radius * (1 - ring / len(colours))), colour, -1)
    return picture


def scene(seed, shift=0):
    """Rectangles of random colours, moved right by `shift` pixels."""
    random = np.random.default_rng(seed)
    picture = canvas(random.integers(0, 256, 3))
    for _ in range(6):
        x, y, width, height = random.integers((0, 0, 30, 30), (180, 130, 90, 70))
        picture[y : y + height, x + shift : x + shift + width] = random.integers(0, 256, 3)
    return picture


def random_graph(random, largest=MAX_REGIONS, blobs=4):
    count = random.integers(1, largest + 1)
    touching = np.triu(random.random((count, count)) < 0.3, 1)
    order = random.permutation(count)
    graph = np.zeros(count, REGION)
    graph["blob"] = random.integers(0, blobs, count)
    graph["neighbours"] = (touching | touching.T) @ (1 << np.arange(count))
    graph["parent"][order] = [random.choice([-1, *order[:place]]) for place in range(count)]
    return graph


def stack(graphs):
    return GraphStack.from_sizes(np.concatenate(graphs), [len(graph) for graph in graphs])
