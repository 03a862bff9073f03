"""Where on a PDF page its images and its drawn figures lie."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from retrieval.pictures.decoding import UPRIGHT
from retrieval.pictures.sources import limits

Box = tuple[int, int, int, int]
"""x, y, width and height in points, from the top left of the page as it is shown."""

_SMALLEST_IMAGE_PIXELS = 48
_SMALLEST_IMAGE_POINTS = 16
"""An image with a shorter side is an icon, a rule or a slice, and is left to the rendered page."""
_SCAN_SHARE = 0.9

_GRID = 256
"""Drawings are clustered on a grid of this many cells along the page's longer side."""
_MARGIN_CELLS = 4
"""Around each stroke: about 12 points, which joins a chart's parts and takes in its labels."""
_FEWEST_SEGMENTS = 16
"""More than a few rules or frames have."""
_FIGURE_SHARES = (0.015, 0.6)
"""Of the page. Anything larger is found as well on the page itself."""

# The EXIF orientation, by whether an image's rows run down the page and not across it, whether
# they run forwards (right or down), and whether they follow one another forwards.
_ORIENTATIONS = {
    (False, True, True): 1,
    (False, False, True): 2,
    (False, False, False): 3,
    (False, True, False): 4,
    (True, True, True): 5,
    (True, True, False): 6,
    (True, False, False): 7,
    (True, False, True): 8,
}


@dataclass(frozen=True, slots=True)
class PlacedImage:
    image: pdfium.PdfImage
    number: int
    box: Box
    orientation: int
    """How the page turns it, to the nearest quarter turn, as an EXIF orientation."""

    def turned(self, image: Image.Image) -> Image.Image:
        return image.transpose(UPRIGHT[self.orientation]) if self.orientation > 1 else image


class Layout:
    """What a page draws. Only the constructor calls PDFium."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self.width, self.height = page.get_size()
        self.images: list[PlacedImage] = []
        self._strokes: list[tuple[Box, int]] = []
        shown = numbered = 0
        for part, to_page in _parts(page, None, _as_shown(page)):
            numbered += part.type == raw.FPDF_PAGEOBJ_IMAGE
            if part.type == raw.FPDF_PAGEOBJ_TEXT:  # The words recognised in a scan are invisible.
                shown += (
                    raw.FPDFTextObj_GetTextRenderMode(part) != raw.FPDF_TEXTRENDERMODE_INVISIBLE
                )
            elif box := self._clipped(*to_page.on_rect(*part.get_bounds())):
                shown += 1
                self._strokes.append((box, max(1, raw.FPDFPath_CountSegments(part))))
                if part.type == raw.FPDF_PAGEOBJ_IMAGE and _is_picture(part, box):
                    orientation = _orientation(part.get_matrix().multiply(to_page))
                    self.images.append(PlacedImage(part, numbered, box, orientation))
                    limits.check_count(len(self.images), limits.IMAGE_LIMIT, "images on a page")
        is_one_image = shown == len(self.images) == 1 and not raw.FPDFPage_GetAnnotCount(page)
        self.is_scan = is_one_image and self._share(self.images[0].box) >= _SCAN_SHARE
        """The page is one image and nothing else, so rendering it would add nothing."""

    def figures(self) -> list[Box]:
        """The boxes of the clusters of strokes and images, such as charts and diagrams."""
        smallest, largest = _FIGURE_SHARES
        cell = max(self.width, self.height) / _GRID
        covered = np.zeros((_GRID + 1, _GRID + 1), np.uint8)
        segments = np.zeros(covered.shape, np.int64)
        for box, count in self._strokes:
            if self._share(box) <= largest:  # A background would join everything.
                x, y, width, height = (int(value / cell) for value in box)
                covered[y : y + height + 1, x : x + width + 1] = 1
                segments[y, x] += count
        reach = np.ones((2 * _MARGIN_CELLS + 1,) * 2, np.uint8)
        _, labels, bounds, _ = cv2.connectedComponentsWithStats(cv2.dilate(covered, reach))
        totals = np.bincount(labels.ravel(), segments.ravel())
        boxes = (
            self._clipped(x, y, x + width, y + height)
            for x, y, width, height in bounds[1:, :4][totals[1:] >= _FEWEST_SEGMENTS] * cell
        )
        return sorted({box for box in boxes if box and smallest <= self._share(box) <= largest})

    def _clipped(self, left: float, top: float, right: float, bottom: float) -> Box | None:
        x, y = round(max(0, left)), round(max(0, top))
        width, height = round(min(self.width, right)) - x, round(min(self.height, bottom)) - y
        return (x, y, width, height) if min(width, height) >= 0 else None

    def _share(self, box: Box) -> float:
        return box[2] * box[3] / (self.width * self.height)


def _as_shown(page: pdfium.PdfPage) -> pdfium.PdfMatrix:
    """From the page's own coordinates to those of a `Box`."""
    left, bottom, right, top = page.get_bbox()
    return {
        0: pdfium.PdfMatrix(1, 0, 0, -1, -left, top),
        90: pdfium.PdfMatrix(0, 1, 1, 0, -bottom, -left),
        180: pdfium.PdfMatrix(-1, 0, 0, 1, right, -bottom),
        270: pdfium.PdfMatrix(0, -1, -1, 0, top, right),
    }[page.get_rotation()]


def _parts(
    page: pdfium.PdfPage, form: pdfium.PdfObject | None, to_page: pdfium.PdfMatrix
) -> Iterator[tuple[pdfium.PdfObject, pdfium.PdfMatrix]]:
    """Each text, path and image, with the matrix of the forms that it lies in."""
    for part in page.get_objects(max_depth=1, form=form):
        if part.type == raw.FPDF_PAGEOBJ_FORM:
            yield from _parts(page, part, part.get_matrix().multiply(to_page))
        else:
            yield part, to_page


def _is_picture(image: pdfium.PdfImage, box: Box) -> bool:
    has_pixels = min(image.get_px_size()) >= _SMALLEST_IMAGE_PIXELS
    return has_pixels and min(box[2:]) >= _SMALLEST_IMAGE_POINTS


def _orientation(matrix: pdfium.PdfMatrix) -> int:
    # An image fills the unit square with its first row at the top, where y is 1.
    if abs(matrix.a) >= abs(matrix.b):
        return _ORIENTATIONS[False, matrix.a > 0, matrix.d < 0]
    return _ORIENTATIONS[True, matrix.b > 0, matrix.c < 0]
