"""`POST /api/search` and `POST /api/compare`."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, ConfigDict, Field, create_model

import retrieval
from retrieval.collection import Collection
from retrieval.errors import BadQuery, RetrievalError
from retrieval.settings import SEARCH_OPTIONS, as_text
from retrieval.web import shapes
from retrieval.web.parameters import Id, Served
from retrieval.web.replies import Json

router = APIRouter()

_MULTIPART = Form(media_type="multipart/form-data")
_MOST_RESULTS = 10_000


def _option_fields(*names: str) -> dict[str, Any]:
    """Search options as the fields of a form."""
    fields = {}
    for name in names:
        (spelled, kind), option = as_text(name), SEARCH_OPTIONS[name]
        default = [] if option.default == () else option.default
        most = _MOST_RESULTS if name == "top" else None
        fields[spelled] = kind, Field(default, description=option.metadata["help"], le=most)
    return fields


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    points: bool = False
    """Add `points` and `triangles` to each match."""


class _Query(_Fields):
    image: UploadFile | None = None
    """The query, as a picture file."""
    id: Id | None = None
    """A stored image as the query, in place of `image`."""
    text: str | None = None
    """Words as the query, in place of `image`. The collection needs the model `siglip`."""


SearchFields: Any = create_model("SearchFields", __base__=_Query, **_option_fields(*SEARCH_OPTIONS))


class CompareFields(_Fields):
    a: UploadFile | None = None
    """The picture to look for."""
    b: UploadFile | None = None
    """The picture to look in."""
    a_id: Id | None = None
    """A stored image in place of `a`. Its file must be online."""
    b_id: Id | None = None
    region: str | None = Field(None, description=SEARCH_OPTIONS["region"].metadata["help"])


@router.post("/search", response_model=shapes.Answer)
def search(collection: Served, fields: Annotated[SearchFields, _MULTIPART]) -> Json:
    """Find where a picture appears, or what looks like it. The options are `retrieval search`'s."""
    options: Any = {each: getattr(fields, as_text(each)[0]) for each in SEARCH_OPTIONS}
    options["under"] = fields.under or None
    if fields.text is not None:
        if fields.image or fields.id is not None:
            raise RetrievalError("send text without the fields image and id")
        return Json(collection.search_text(fields.text, **options).to_dict())
    name, source = _given(fields.image, fields.id, "image or id")
    try:
        answer = collection.search(source, **options)
    except BadQuery as error:
        raise RetrievalError(f"{name}: {str(error).partition(': ')[2]}") from error
    record = replace(answer, query=name).to_dict()
    if fields.points:
        for result, entry in zip(answer.results, record["results"], strict=True):
            if result.evidence:
                entry |= collection.correspondence(result.evidence, result.id)
    return Json(record)


@router.post("/compare", response_model=shapes.Comparison)
def compare(collection: Served, fields: Annotated[CompareFields, _MULTIPART]) -> Json:
    """Show whether and where one picture appears in another."""
    a, first = _given(fields.a, fields.a_id, "a or a_id")
    b, second = _given(fields.b, fields.b_id, "b or b_id")
    first, second = _file(collection, first), _file(collection, second)
    found = retrieval.compare(first, second, region=fields.region, names=(a, b))
    record = found.to_dict()
    if fields.points and found.evidence:
        record |= collection.correspondence(found.evidence, found)
    return Json(record)


def _given(upload: UploadFile | None, id: int | None, fields: str) -> tuple[str, bytes | int]:
    """A query's name and source. The source is never text, which would be taken for a path."""
    if upload and id is None:
        return upload.filename or "-", upload.file.read()
    if id is not None and not upload:
        return f"id {id}", id
    raise RetrievalError(f"send exactly one of the fields {fields}")


def _file(collection: Collection, source: bytes | int) -> bytes:
    return collection.original(source) if isinstance(source, int) else source
