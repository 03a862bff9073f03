"""Where the charts of a figure have their data: between two axes with ticks.

What is found decides what is stored, so a change is a new version in the table of extractors.
"""

from typing import NamedTuple

import cv2
import numpy as np


class PlotOptions(NamedTuple):
    """What counts as a pair of axes."""

    contrast: int = 60
    """An axis differs from the paper by this many grey levels. Grids and tints are fainter."""
    min_axis: float = 0.07
    """It is at least this share of the root of the page's area long."""
    straight: float = 0.9
    """It runs along this share of the plot's side."""
    thickness: float = 0.03
    """It lies within this share of the plot's shorter side, which is left out of the plot."""
    min_ticks: int = 3
    """So many marks touch the upright axis. A table or a framed text has none."""
    max_ticked: float = 0.2
    """They cover at most this share of it, unlike the ragged edge of a picture."""


PLOTS = PlotOptions()


def find_plots(pixels: np.ndarray, paper: np.ndarray) -> list[tuple[int, int, int, int]]:
    """Left, top, right and bottom of each plot on a uint8 RGB page with this colour of paper."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    level = float(paper @ (0.299, 0.587, 0.114))
    is_paper = cv2.inRange(grey, np.array(level - PLOTS.contrast), np.array(level + PLOTS.contrast))
    ink = cv2.bitwise_not(is_paper)
    least = max(int(PLOTS.min_axis * ink.size**0.5), 24) | 1
    upright = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((least, 1), np.uint8))
    if not cv2.countNonZero(upright):
        return []
    lines = np.maximum(
        upright, cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((1, least), np.uint8))
    )
    outlines, nesting = cv2.findContours(lines, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    plots = []
    for outline, (*_, parent) in zip(outlines, nesting[0], strict=True):
        x, y, width, height = cv2.boundingRect(outline)
        if min(width, height) < least or parent >= 0:  # or is a hole
            continue
        edge, rows = 2 + int(PLOTS.thickness * min(width, height)), slice(y, y + height)
        (axis,) = np.nonzero((upright[rows, x : x + edge] > 0).mean(axis=0) >= PLOTS.straight)
        foot = lines[y + height - edge : y + height, x : x + width].any(axis=0)
        if not len(axis) or foot.mean() < PLOTS.straight:
            continue
        beside = max(x + axis[0] - 1, 0), x + axis[-1] + 2
        if any(_are_ticks(ink[rows, column] > lines[rows, column]) for column in beside):
            plots.append((x + edge, y + edge, x + width - edge, y + height - edge))
    return plots


def _are_ticks(marks: np.ndarray) -> bool:
    starts = np.count_nonzero(np.diff(marks.astype(int), prepend=0) > 0)
    return bool(starts >= PLOTS.min_ticks and marks.mean() <= PLOTS.max_ticked)
