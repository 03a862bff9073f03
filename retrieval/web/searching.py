"""`POST /api/search` and `POST /api/compare`."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from retrieval.collection import Collection
from retrieval.errors import RetrievalError
from retrieval.indexes.query import name_of
from retrieval.search import comparison
from retrieval.search.searcher import BadQuery
from retrieval.settings import PaperOptions, Relation, SearchOptions, parse_box
from retrieval.store.snapshots import snapshot
from retrieval.viewing.correspondence import compared_triangles, points_record, stored_triangles
from retrieval.viewing.originals import original
from retrieval.web import shapes
from retrieval.web.parameters import Id, Served
from retrieval.web.replies import Json

router = APIRouter()

_MULTIPART = Form(media_type="multipart/form-data")


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    region: str | None = None
    """X,Y,W,H: look only for this part of the query, in its pixels."""
    points: bool = False
    """Add `points` and `triangles` to each match."""


class SearchFields(_Fields):
    image: UploadFile | None = None
    """The query, as a picture file."""
    id: Id | None = None
    """A stored image as the query, in place of `image`."""
    method: str = SearchOptions.method
    top: int = Field(SearchOptions.top, le=10_000)
    candidates: bool = SearchOptions.candidates
    where: list[str] = []
    under: str | None = None
    relation: list[Relation] = []
    angle_tolerance: int = SearchOptions.angle_tolerance
    orientation_tolerance: int = SearchOptions.orientation_tolerance
    selection: str | None = PaperOptions.selection
    degree: int = PaperOptions.degree
    theta_classes: int = PaperOptions.theta_classes


class CompareFields(_Fields):
    a: UploadFile | None = None
    """The picture to look for."""
    b: UploadFile | None = None
    """The picture to look in."""
    a_id: Id | None = None
    """A stored image in place of `a`. Its file must be online."""
    b_id: Id | None = None


@router.post("/search", response_model=shapes.Answer)
def search(collection: Served, fields: Annotated[SearchFields, _MULTIPART]) -> Json:
    """Find where a picture appears, or what looks like it. The options are `retrieval search`'s."""
    name, source = _given(fields.image, fields.id, "image or id")
    try:
        answer = collection.search(
            source,
            region=parse_box(fields.region),
            under=fields.under or None,
            relations=fields.relation,
            **fields.model_dump(exclude={"image", "id", "points", "region", "under", "relation"}),
        )
    except BadQuery as error:
        raise RetrievalError(name + str(error).removeprefix(name_of(source))) from error
    record = replace(answer, query=name).to_dict()
    if fields.points:
        with collection.database.connection() as connection, snapshot(connection):
            for result, entry in zip(answer.results, record["results"], strict=True):
                if result.evidence:
                    entry |= points_record(result.evidence, stored_triangles(connection, result.id))
    return Json(record)


@router.post("/compare", response_model=shapes.Comparison)
def compare(collection: Served, fields: Annotated[CompareFields, _MULTIPART]) -> Json:
    """Show whether and where one picture appears in another."""
    a, first = _given(fields.a, fields.a_id, "a or a_id")
    b, second = _given(fields.b, fields.b_id, "b or b_id")
    first, second = _file(collection, first), _file(collection, second)
    found = comparison.compare(first, second, region=parse_box(fields.region), names=(a, b))
    record = found.to_dict()
    if fields.points and found.evidence:
        record |= points_record(found.evidence, compared_triangles(second))
    return Json(record)


def _given(upload: UploadFile | None, id: int | None, fields: str) -> tuple[str, bytes | int]:
    """A query's name and source. The source is never text, which would be taken for a path."""
    if upload and id is None:
        return upload.filename or "-", upload.file.read()
    if id is not None and not upload:
        return name_of(id), id
    raise RetrievalError(f"send exactly one of the fields {fields}")


def _file(collection: Collection, source: bytes | int) -> bytes:
    return original(collection.searcher.database, source) if isinstance(source, int) else source
