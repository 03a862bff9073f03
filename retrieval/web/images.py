"""The collection's status, its images and their previews."""

from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response, UploadFile

from retrieval.errors import RetrievalError, UnreadablePicture
from retrieval.pictures.decoding import decode
from retrieval.pictures.drawing import preview
from retrieval.web import shapes
from retrieval.web.parameters import MAX_ID, Id, Served, Where
from retrieval.web.replies import Json

router = APIRouter()

Side = Annotated[int, Query(ge=16, le=4096, description="The most pixels across and down.")]

_PREVIEW_SIDE = 1600
_JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}


@router.get("/status", response_model=shapes.CollectionStatus)
def status(collection: Served) -> Json:
    """The collection's size, settings and skipped files."""
    return Json(collection.status().to_dict())


@router.get("/images", response_model=shapes.Images)
def images(
    collection: Served,
    where: Where,
    after: Annotated[int, Query(ge=0, le=MAX_ID, description="Start after this id.")] = 0,
    count: Annotated[int, Query(ge=1, le=1000)] = 48,
) -> Json:
    """A page of the collection, in order of id."""
    found = list(islice(collection.images(where=where, after=after), count + 1))
    records = [image.to_dict() for image in found[:count]]
    return Json({"images": records, "next": found[count - 1].id if found[count:] else None})


@router.get("/images/{id}", response_model=shapes.Image)
def image(collection: Served, id: Id) -> Json:
    """An image's size, and its files with their metadata."""
    return Json(collection.image(id).to_dict())


@router.get("/images/{id}/preview", response_class=Response, responses=_JPEG)
def stored_preview(collection: Served, id: Id, side: Side = _PREVIEW_SIDE) -> Response:
    """An upright JPEG, whatever the original's format; 410 if that is offline.

    The headers `Original-Width` and `Original-Height` give the size that coordinates refer to.
    """
    return _preview(collection.original(id), side)


@router.post("/preview", response_class=Response, responses=_JPEG)
def uploaded_preview(image: UploadFile) -> Response:
    """The same for an upload, which is not kept."""
    try:
        return _preview(image.file.read(), _PREVIEW_SIDE)
    except UnreadablePicture as error:
        raise RetrievalError(f"{image.filename}: {error}") from error


def _preview(data: bytes, side: int) -> Response:
    picture = decode(data, side**2 // 2)
    size = {"Original-Width": str(picture.width), "Original-Height": str(picture.height)}
    return Response(preview(picture, side), headers=size, media_type="image/jpeg")
