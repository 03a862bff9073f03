"""Small screenshots and figures."""

import cv2
import numpy as np

from tests.reuse import photo

PANEL = 240, 180
CORNERS = [(40 + 280 * (n % 2), 40 + 220 * (n // 2)) for n in range(4)]


def write(page, text, x, y, size=0.5, colour=(0, 0, 0)):
    cv2.putText(page, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)


def prose(seed, paper=255, ink=0):
    """A page of 900×600 that is full of print."""
    random, page = np.random.default_rng(seed), np.full((600, 900, 3), paper, np.uint8)
    for y in range(20, 600, 22):
        write(page, "".join(random.choice([*"etaoinshrdlu   "], 120)), 8, y, colour=(ink,) * 3)
    return page


def faint(seed):
    return photo(seed, *PANEL) // 3 + 90


def chart():
    panel = np.full((PANEL[1], PANEL[0], 3), 255, np.uint8)
    write(panel, "Yield of every batch (%)", 30, 14, 0.45)
    cv2.polylines(panel, [np.array([(25, 20), (25, 155), (235, 155)])], False, (0, 0, 0))
    for n, name in enumerate(["Early", "Middle", "Late"]):
        cv2.rectangle(panel, (40 + 65 * n, 50 + 30 * (n % 2)), (80 + 65 * n, 155), (120,) * 3, -1)
        write(panel, name, 38 + 65 * n, 172, 0.45)
    return panel


def figure(*panels):
    """Three panels with scale bars and a chart, lettered."""
    page = np.full((480, 600, 3), 255, np.uint8)
    for letter, panel, (x, y) in zip("ABCD", [*panels, chart()], CORNERS, strict=True):
        page[y : y + PANEL[1], x : x + PANEL[0]] = panel
        write(page, letter, x - 28, y, 1)
        if letter != "D":
            write(page, "100 um", x + 172, y + 168, colour=(255, 255, 255))
    return page


def plots(*seeds):
    """Four charts of dots, whose axes and words are the same in every such figure."""
    page = np.full((480, 600, 3), 255, np.uint8)
    for letter, seed, (x, y) in zip("ABCD", seeds, CORNERS, strict=True):
        write(page, letter, x - 28, y, 1)
        write(page, "Yield of every batch (%)", x + 30, y + 10, 0.45)
        axes = np.add([(25, 20), (25, 155), (235, 155)], (x, y))
        cv2.polylines(page, [axes], False, (0, 0, 0))
        for n, name in enumerate(["Early", "Middle", "Late"]):
            write(page, name, x + 38 + 65 * n, y + 172, 0.45)
            write(page, f"{25 * n}", x - 2, y + 140 - 50 * n, 0.4)
            cv2.line(page, (x + 20, y + 135 - 50 * n), (x + 25, y + 135 - 50 * n), (0, 0, 0))
        for dot in np.random.default_rng(seed).integers((40, 35), (225, 145), (70, 2)):
            cv2.circle(page, np.add(dot, (x, y)).tolist(), 3, (60, 90, 160), -1, cv2.LINE_AA)
    return page


def panel_box(number):
    x, y = CORNERS[number]
    return x, y, x + PANEL[0], y + PANEL[1]


def bounds(outline):
    return [*np.min(outline, axis=0), *np.max(outline, axis=0)]
