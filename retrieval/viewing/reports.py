"""One HTML file with its pictures inside, to send to someone."""

import base64
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from retrieval.errors import RetrievalError
from retrieval.pictures.drawing import corners_of, preview
from retrieval.results import Answer
from retrieval.store.database import Database
from retrieval.store.locations import readable
from retrieval.triangles.views import Box
from retrieval.viewing import wording
from retrieval.viewing.originals import picture_of
from retrieval.viewing.saving import replacing

_SIDE = 560

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("retrieval.viewing"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["readable"] = readable
_templates.filters["name"] = lambda path: readable(Path(path).name)


class Thumbnail(NamedTuple):
    url: str
    width: int
    """Of the original, in whose pixels outlines are given."""
    height: int


def write_search_report(
    path: Path,
    database: Database,
    searches: Iterable[tuple[str | bytes | int, Answer]],
    region: Box | None,
) -> None:
    outline = corners_of(region).tolist() if region else None
    _write(path, database, "search.html", searches=searches, query_outline=outline)


def _write(path: Path, database: Database, template: str, **values: Any) -> None:
    """Written as it is rendered, so that only one picture is in memory at a time."""
    page = _templates.get_template(template).stream(
        thumbnail=partial(_thumbnail, database), wording=wording, **values
    )
    with replacing(path) as draft:
        page.dump(str(draft), "utf-8")


def _thumbnail(database: Database, source: str | bytes | int) -> Thumbnail | None:
    try:
        picture = picture_of(source, database, _SIDE**2)
    except RetrievalError:
        return None
    url = "data:image/jpeg;base64," + base64.b64encode(preview(picture, _SIDE)).decode()
    return Thumbnail(url, picture.width, picture.height)
