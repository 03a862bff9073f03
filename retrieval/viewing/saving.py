"""Writing a drawing to a file."""

from pathlib import Path

from PIL import ExifTags, Image

from retrieval.errors import RetrievalError
from retrieval.outputs import DRAWING, DRAWING_FORMATS


def save_drawing(drawing: Image.Image, path: Path) -> None:
    if path.suffix.lower() not in DRAWING_FORMATS:
        raise RetrievalError(f"{path}: end the name in {', '.join(DRAWING_FORMATS)}")
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = DRAWING.mark
    with DRAWING.writing(path) as file:
        drawing.save(
            file, DRAWING_FORMATS[path.suffix.lower()], exif=exif, quality=90, subsampling=0
        )
