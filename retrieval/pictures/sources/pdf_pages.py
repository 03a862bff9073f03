"""A PDF's pages as they are shown, the images embedded in them, and their drawn figures.

This runs in a process of its own, on one thread, as PDFium requires.
"""

import hashlib
import io
import math
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
from PIL import ExifTags, Image

from retrieval.errors import UnreadablePicture
from retrieval.pictures.formats import open_picture
from retrieval.pictures.limits import check_size
from retrieval.pictures.reading import hash_of
from retrieval.pictures.sources import limits
from retrieval.pictures.sources.pdf_layout import Box, Layout, PlacedImage
from retrieval.pictures.sources.records import (
    Cause,
    Problem,
    Refused,
    SourcePicture,
    decoded,
    encoded,
    problem_of,
)
from retrieval.position import Position

_PAGES_BETWEEN_OPENINGS = 16
"""PDFium keeps all that it has parsed until the document is closed."""
_PAGE_SCALE = 2
"""Pixels a point, so 144 an inch, unless that takes the area out of `_RENDERED_AREA`."""
_RENDERED_AREA = (600_000, 8_000_000)
_MOST_IMAGE_PIXELS = 40_000_000
"""An A4 page at 600 dots an inch is 35 million."""
_PROBE_SIZE = (48, 48)
_MOST_PROBE_ERROR = 12
_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def pictures(source: Path | bytes, first: int) -> Iterator[int | SourcePicture | Problem]:
    """From the page `first` on: each page's number, and then what it holds."""
    with closing(_Document(source)) as document:
        for number in range(first, len(document.pdf) + 1):
            if number % _PAGES_BETWEEN_OPENINGS == 0:
                document.reopen()
            yield number
            try:
                yield from _pictures_of_page(document, number)
            except Exception as error:
                yield problem_of(error, Position(page=number))


def picture_at(source: Path | bytes, position: Position) -> Iterator[SourcePicture | None]:
    with closing(_Document(source)) as document:
        if position.page and 1 <= position.page <= len(document.pdf):
            with closing(document.pdf[position.page - 1]) as page:
                if position.image is None:
                    found = document.rendered(page, position)
                else:
                    images = (each for each in Layout(page).images if each.number == position.image)
                    found = next((_embedded(image, position) for image in images), None)
        else:
            found = None
    yield found


def _pictures_of_page(document: "_Document", number: int) -> Iterator[SourcePicture | Problem]:
    with closing(document.pdf[number - 1]) as page:
        layout = Layout(page)
        parts: list[tuple[Position, PlacedImage | None]] = []
        if not layout.is_scan:
            parts += [(Position(page=number, box=box), None) for box in (None, *layout.figures())]
        parts += [(Position(page=number, image=i.number, box=i.box), i) for i in layout.images]
        for position, image in parts:
            try:
                found = _embedded(image, position) if image else document.rendered(page, position)
            except Exception as error:
                yield problem_of(error, position)
            else:
                if found:
                    yield found


class _Document:
    def __init__(self, source: Path | bytes) -> None:
        self.file = io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
        self.pdf = self._open()

    def _open(self) -> pdfium.PdfDocument:
        try:
            pdf = pdfium.PdfDocument(self.file)
        except pdfium.PdfiumError as error:
            if error.err_code in _LOCKED:
                raise Refused(Cause.ENCRYPTED, "it is encrypted, and needs a password") from None
            raise Refused(Cause.DAMAGED, "damaged, or not a PDF") from None
        limits.check_count(len(pdf), limits.PAGE_LIMIT, "pages")
        return pdf

    def reopen(self) -> None:
        self.pdf.close()
        self.pdf = self._open()

    def close(self) -> None:
        self.pdf.close()
        self.file.close()

    @cached_property
    def digest(self) -> bytes:
        self.file.seek(0)
        return hashlib.file_digest(self.file, "sha256").digest()  # type: ignore[call-overload]

    def rendered(self, page: pdfium.PdfPage, position: Position) -> SourcePicture | None:
        """A page or a box on it, unless that is blank.

        Its hash comes from the file and the position. The pixels would not do: they vary with
        PDFium's version and the machine's fonts.
        """
        image = _render(page, position.box)
        if _is_blank(image):
            return None
        return decoded(image, position, hash_of(self.digest + position.key.encode()))


def _render(page: pdfium.PdfPage, box: Box | None) -> Image.Image:
    page_width, page_height = page.get_size()
    x, y, width, height = box or (0, 0, page_width, page_height)
    least, most = (math.sqrt(area / (width * height)) for area in _RENDERED_AREA)
    scale = min(max(_PAGE_SCALE, least), most)
    check_size(math.ceil(width * scale), math.ceil(height * scale))
    margins = (x, max(0, page_height - y - height), max(0, page_width - x - width), y)
    with closing(page.render(scale, crop=margins, rev_byteorder=True)) as bitmap:
        return bitmap.to_pil().copy()


def _embedded(placed: PlacedImage, position: Position) -> SourcePicture | None:
    """An image at its own resolution, with its mask, and turned as the page shows it."""
    width, height = placed.image.get_px_size()
    check_size(width, height)
    if placed.image.get_filters(skip_simple=True) == ["DCTDecode"]:
        jpeg = encoded(bytes(placed.image.get_data(decode_simple=True)), position)
        if _looks_like(placed, jpeg):
            return jpeg
    scale = min(1, math.sqrt(_MOST_IMAGE_PIXELS / (width * height)))
    image = _render_image(placed, (math.ceil(width * scale), math.ceil(height * scale)))
    if _is_blank(image):
        return None
    is_opaque = image.getchannel("A").getextrema() == (255, 255)
    return decoded(image.convert("RGB") if is_opaque else image, position)


def _looks_like(placed: PlacedImage, jpeg: SourcePicture) -> bool:
    """Whether the page shows a JPEG as a viewer shows that file.

    It may mask, turn or recolour it, and PDFium tells of masks and colours only by drawing them.
    """
    try:
        pixels = jpeg.decode(16 * math.prod(_PROBE_SIZE)).pixels
    except UnreadablePicture:
        return False
    exif = open_picture(jpeg.data or b"").getexif()
    if exif.get(ExifTags.Base.Orientation, 1) != placed.orientation:
        return False
    shown = np.asarray(_render_image(placed, _PROBE_SIZE), np.int16)
    stored = np.asarray(Image.fromarray(pixels).resize(_PROBE_SIZE, Image.Resampling.BILINEAR))
    is_opaque = shown[..., 3].min() >= 250
    return bool(is_opaque and np.abs(shown[..., :3] - stored).mean() <= _MOST_PROBE_ERROR)


def _render_image(placed: PlacedImage, size: tuple[int, int]) -> Image.Image:
    """RGBA, drawn at `size` and then turned."""
    matrix = placed.image.get_matrix()
    placed.image.set_matrix(pdfium.PdfMatrix().scale(*size))
    try:
        bitmap = placed.image.get_bitmap(render=True, scale_to_original=False)
        return placed.turned(bitmap.to_pil().convert("RGBA"))
    finally:
        placed.image.set_matrix(matrix)


def _is_blank(image: Image.Image) -> bool:
    return image.getcolors(1) is not None
