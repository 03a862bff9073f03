"""Writing drawings and reports, without ever replacing a user's own picture."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from PIL import ExifTags, Image

from retrieval.errors import RetrievalError, cause_of

DRAWING_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")

_SIGNATURE = "retrieval drawing"


def drawing_path(target: Path, name: str) -> Path:
    """`target` if it is named like a picture, or else `name` in that folder."""
    return target if target.suffix.lower() in DRAWING_SUFFIXES else target / name


def save_drawing(drawing: Image.Image, path: Path) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _SIGNATURE
    with replacing(path) as draft:
        if path.exists() and path.stat().st_size and not _is_drawing(path):
            raise RetrievalError(f"{path} exists and is not a drawing; choose another name")
        drawing.save(draft, exif=exif, quality=90, subsampling=0)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` only once it is complete."""
    draft = path.with_name(f".{os.getpid()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        cause = "its folder is a file" if isinstance(error, FileExistsError) else cause_of(error)
        raise RetrievalError(f"cannot write {path}: {cause}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_drawing(path: Path) -> bool:
    with suppress(OSError), Image.open(path) as image:
        return image.getexif().get(ExifTags.Base.Software) == _SIGNATURE
    return False
