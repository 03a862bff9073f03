"""One HTML file with its pictures inside, to send to someone."""

import base64
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from retrieval import wording
from retrieval.duplicates.groups import Group, Member
from retrieval.duplicates.listing import Groups
from retrieval.errors import RetrievalError
from retrieval.features.views import Box
from retrieval.outputs import REPORT
from retrieval.pictures.drawing import corners_of, preview
from retrieval.pixels.geometry import boxes_through
from retrieval.results import Answer
from retrieval.settings import Relation
from retrieval.store.database import Database
from retrieval.store.files.locations import readable
from retrieval.viewing.originals import picture_of

_SIDE = 560
_MOST_PICTURES = 48  # of one group. The rest are only named.

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("retrieval.viewing"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters["readable"] = readable
templates.filters["name"] = lambda path: readable(Path(path).name)


class Thumbnail(NamedTuple):
    url: str
    width: int
    """Of the original, in whose pixels outlines are given."""
    height: int


def write_search_report(path: Path, database: Database, answers: Iterable[Answer]) -> None:
    _write(path, database, "search.html", answers=answers, box_outlines=box_outlines)


def box_outlines(region: Box | None) -> list[list[list[float]]]:
    return [corners_of(region).tolist()] if region else []


def write_duplicates_report(path: Path, database: Database, groups: Iterable[Group]) -> None:
    values = {"groups": groups, "outlines": reused_parts, "most_pictures": _MOST_PICTURES}
    covered = groups.coverage().sentences() if isinstance(groups, Groups) else []
    _write(path, database, "duplicates.html", covered=covered, differences=differences, **values)


def differences(group: Group, member: Member) -> list[list[int]]:
    """Where a file differs from the first file that it is a variant of."""
    for pair in group.pairs:
        boxes = [] if pair.stretches else pair.evidence.differences
        if boxes and pair.a == member:
            return boxes_through(
                np.linalg.inv(pair.evidence.homography), boxes, (member.width, member.height)
            )
        if boxes and pair.b == member and member != group.best:
            return boxes
    return []


def reused_parts(group: Group, member: Member) -> list[list[list[float]]]:
    """Outlines of where other members lie in this one, and of both places of a cloned area."""
    pairs = [pair for pair in group.pairs if pair.b == member and not pair.stretches]
    whole = (Relation.SAME, Relation.VARIANT, Relation.CONTAINS)
    outlines = [
        pair.evidence.outline
        for pair in pairs
        if pair.region or pair.evidence.relation not in whole
    ]
    return outlines + [corners_of(pair.region).tolist() for pair in pairs if pair.region]


def _write(path: Path, database: Database, template: str, **values: Any) -> None:
    """Written as it is rendered, so that only one picture is in memory at a time."""
    page = templates.get_template(template).stream(
        thumbnail=partial(thumbnail, database), wording=wording, **values
    )
    with REPORT.writing(path) as file:
        page.dump(file, "utf-8")


def thumbnail(database: Database | None, source: object) -> Thumbnail | None:
    try:
        picture = picture_of(source, database, _SIDE**2)
    except RetrievalError:
        return None
    url = "data:image/jpeg;base64," + base64.b64encode(preview(picture, _SIDE)).decode()
    return Thumbnail(url, picture.width, picture.height)
