"""Files of labelled objects: COCO JSON, or CSV with image, label, x, y and perhaps orientation."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from retrieval.errors import RetrievalError
from retrieval.readers.spreadsheets import PATH_NAMES, name_among, read_json, read_table

log = logging.getLogger(__name__)

MOST_OBJECTS = 2000  # in one image

_LABEL_NAMES = ("label", "class", "category")
_ORIENTATION_NAMES = ("orientation", "angle", "rotation")
_LONGEST_LABEL = 200
_LONGEST_NAME = 500
_LARGEST_NUMBER = 1e9


class Object(NamedTuple):
    label: str
    x: float
    y: float
    orientation: float
    """Degrees, or NaN."""


@dataclass
class Scene:
    """A symbolic image."""

    name: str
    """As it was written. Empty for a table with no column of images."""
    size: tuple[float, float] | None = None
    objects: list[Object] = field(default_factory=list)

    def add(self, label: str, x: float, y: float, orientation: Any) -> None:
        if len(self.objects) == MOST_OBJECTS:
            raise ValueError(f"image {self.name!r} has over {MOST_OBJECTS:,} objects")
        turn = math.nan if orientation in (None, "") else _number(orientation, "orientation")
        self.objects.append(Object(label, x, y, turn))


def read_scenes(file: Path) -> list[Scene]:
    """The images, in order. One bad row refuses them all: a layout with a hole would mislead."""
    scenes = _read_coco(file) if file.suffix.lower() == ".json" else _read_csv(file)
    if not scenes:
        raise RetrievalError(f"{file} has no objects")
    return scenes


def _read_csv(file: Path) -> list[Scene]:
    rows = read_table(file, _LABEL_NAMES, numeric=("x", "y", *_ORIENTATION_NAMES))
    columns = {name for row in rows for name in row.cells}
    image = name_among(columns, (*PATH_NAMES, "image_id", "image id"))
    orientation = name_among(columns, _ORIENTATION_NAMES)
    scenes: dict[str, Scene] = {}
    # A word keeps its column's decimal commas from being read, so words are blamed first.
    for row, name in product(rows, ("x", "y", orientation)):
        if not any(map(str.isdigit, cell := row.cells.get(name, "0"))):
            with _blaming(f"{file}, line {row.line}"):
                _number(cell, name)
    for row in rows:
        with _blaming(f"{file}, line {row.line}"):
            name = _text(row.cells.get(image), "image", _LONGEST_NAME) if image else ""
            x, y = (_number(row.cells.get(axis), axis) for axis in "xy")
            scene = scenes.setdefault(name, Scene(name))
            scene.add(_text(row.key, "label", _LONGEST_LABEL), x, y, row.cells.get(orientation))
    if unused := sorted(columns - {image, "x", "y", orientation}):
        log.warning("%s: x and y are taken as centres; not used: %s", file, ", ".join(unused))
    return list(scenes.values())


def _read_coco(file: Path) -> list[Scene]:
    """An object is the centre of its box. A crowd's region has no one place, and is left out."""
    document = read_json(file)
    labels: dict[str, str] = {}
    for place, entry in _entries(file, document, "categories"):
        with _blaming(place):
            labels[_new_id(entry, labels)] = _text(entry.get("name"), "name", _LONGEST_LABEL)
    scenes: dict[str, Scene] = {}
    for place, entry in _entries(file, document, "images"):
        with _blaming(place):
            id = _new_id(entry, scenes)
            scenes[id] = Scene(_text(entry.get("file_name", id), "file_name", _LONGEST_NAME))
            if entry.get("width") and entry.get("height"):
                scenes[id].size = (
                    _number(entry["width"], "width"),
                    _number(entry["height"], "height"),
                )
    for place, entry in _entries(file, document, "annotations"):
        with _blaming(place):
            if _number(entry.get("iscrowd") or 0, "iscrowd"):
                continue
            box = entry.get("bbox")
            if not isinstance(box, list) or len(box) != 4:
                raise ValueError("bbox is not [x, y, width, height]")
            x, y, width, height = (_number(value, "bbox") for value in box)
            if min(width, height) < 0:
                raise ValueError("bbox has a negative width or height")
            scene, label = _known(entry, "image_id", scenes), _known(entry, "category_id", labels)
            scene.add(label, x + width / 2, y + height / 2, entry.get("orientation"))
    return list(scenes.values())


def _entries(file: Path, document: Any, part: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each entry of one of COCO's lists, after where it stands."""
    entries = document.get(part) if isinstance(document, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise RetrievalError(f"{file} is not COCO JSON: it has no list of objects named {part!r}")
    return ((f"{file}, {part}[{number}]", entry) for number, entry in enumerate(entries))


def _id(entry: dict[str, Any], key: str) -> str:
    """7, 7.0 and "7" are one id."""
    if entry.get(key) is None:
        raise ValueError(f"{key} is missing")
    return str(entry[key]).removesuffix(".0")


def _new_id(entry: dict[str, Any], taken: dict[str, Any]) -> str:
    if (id := _id(entry, "id")) in taken:
        raise ValueError(f"id {id} is used twice")
    return id


def _known(entry: dict[str, Any], key: str, known: dict[str, Any]) -> Any:
    if (id := _id(entry, key)) not in known:
        raise ValueError(f"{key} {id} is not defined in the file")
    return known[id]


def _text(value: Any, what: str, longest: int) -> str:
    text = str(value).strip() if isinstance(value, str | int) else ""
    if not text:
        raise ValueError(f"{what} is missing")
    if len(text) > longest or re.search("[\0\ud800-\udfff]", text):
        raise ValueError(f"{what} must be valid text of at most {longest} characters")
    return text


def _number(value: Any, what: str) -> float:
    if value is None:
        raise ValueError(f"{what} is missing")
    with suppress(TypeError, ValueError, OverflowError):
        if abs(number := float(value)) <= _LARGEST_NUMBER:
            return number
    raise ValueError(f"{what} is {value!r:.40}, and not a number like 12.5, within ±10^9")


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise RetrievalError(f"{place}: {error}") from None
