"""Where a drawing goes, and writing it there."""

from pathlib import Path

from PIL import ExifTags, Image

from retrieval.outputs import DRAWING

_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".webp": "WEBP"}


def drawing_path(target: Path, name: str) -> Path:
    """`target` if it is named like a picture, or else `name` in that folder."""
    return target if target.suffix.lower() in _FORMATS else target / name


def save_drawing(drawing: Image.Image, path: Path) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = DRAWING.mark
    with DRAWING.writing(path) as file:
        drawing.save(file, _FORMATS[path.suffix.lower()], exif=exif, quality=90, subsampling=0)
