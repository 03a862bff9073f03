"""Which kinds of file are read, and why the others are not."""

import io
import re
import warnings
from importlib import import_module

from PIL import Image, ImageFile, PngImagePlugin

from retrieval.errors import UnreadablePicture

PIXEL_LIMIT = 300_000_000
"""Above the largest phone sensors (200 megapixels) and the panoramas that cameras stitch."""

PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .gif .bmp .ppm .pgm .pbm .pnm .pfm .tif .tiff .webp"
    " .avif .heic .heif .hif .jp2 .j2k .psd".split()
)
RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .k25 .kdc .mef .mos .mrw .nef .nrw .orf .pef"
    " .raf .raw .rw2 .rwl .sr2 .srf .srw .x3f".split()
)
UNSUPPORTED_SUFFIXES = frozenset(
    ".ai .cur .dcm .dds .emf .eps .exr .fits .hdr .icns .ico .jxl .jxr .pcx .psb .qoi .svg .tga"
    " .wmf .xcf".split()
)

RAW_REASON = "camera RAW is not read; export it as JPEG or TIFF"
TOO_LARGE = f"larger than the limit of {PIXEL_LIMIT // 1_000_000} megapixels"

HEADER_SIZE = 32
"""Enough of a file's start for `format_of`."""

# The Pillow plugins that may open a file. Among those left out is EPS, which it would execute.
_HEADERS = {
    "Jpeg": rb"\xff\xd8\xff",
    "Png": rb"\x89PNG\r\n",
    "Gif": rb"GIF8[79]a",
    "Bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "Ppm": rb"P[1-6f]\s+(#|\d+\s+\d)",
    "Tiff": rb"II[*+]\0|MM\0[*+]",
    "WebP": rb"RIFF.{4}WEBP",
    "Avif": rb".{4}ftyp(.{4}){0,5}avi[fs]",
    "Heif": rb".{4}ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    "Jpeg2K": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "Psd": rb"8BPS\0\x01",
}
_ANY_HEADER = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), header) for name, header in _HEADERS.items()),
    re.DOTALL,
)

# Pillow has only process-wide switches for these, and threads decode at once: set them once.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, PIXEL_LIMIT)
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # Editors write megabytes of XMP.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def format_of(data: bytes) -> str | None:
    """The plugin for the format that a file starts like, if it is one that we read."""
    header = _ANY_HEADER.match(data)
    return header.lastgroup if header else None


def open_picture(data: bytes) -> ImageFile.ImageFile:
    """Read a file's header and none of its pixels. Pillow's own errors pass through."""
    name = format_of(data)
    if name is None:
        raise UnreadablePicture("not a picture in a known format" if data else "the file is empty")
    # `Image.open` would import every plugin, and hide why the right one declined.
    image = _plugin(name)(io.BytesIO(data))
    check_size(*image.size)
    return image


def check_size(width: int, height: int) -> None:
    if width * height > PIXEL_LIMIT:
        raise UnreadablePicture(f"{width} × {height} pixels is {TOO_LARGE}")


def explain(error: Exception, data: bytes) -> str:
    """Word one of the many errors that Pillow's decoders raise."""
    if isinstance(error, Image.DecompressionBombError):
        return TOO_LARGE
    if isinstance(error, MemoryError):
        return "there is not enough memory to decode it"
    name = (format_of(data) or "picture").upper()
    return f"damaged or unsupported {name} file: {' '.join(str(error).split())}"


def _plugin(name: str) -> type[ImageFile.ImageFile]:
    if name != "Heif":
        return getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise UnreadablePicture(
            "HEIC needs the extra 'retrieval[heic]', which installs pillow-heif"
        ) from None
    return HeifImageFile
