"""The collection's status, its images and their previews."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response, UploadFile
from psycopg import Connection

from retrieval.errors import RetrievalError, UnreadablePicture
from retrieval.pictures.decoding import decode
from retrieval.pictures.drawing import preview
from retrieval.store.browsing import images_after
from retrieval.store.files.filters import Filter
from retrieval.store.files.rows import files_of
from retrieval.store.images import StoredImage, image_by_id
from retrieval.store.recipe import load_recipe
from retrieval.viewing.originals import NoSuchImage, original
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
    filter = Filter(tuple(where))
    with collection.searcher.database.connection() as connection:
        load_recipe(connection)
        found = images_after(connection, after, count + 1, filter)
        records = _records(connection, found[:count], filter)
    return Json({"images": records, "next": found[count - 1].id if found[count:] else None})


@router.get("/images/{id}", response_model=shapes.Image)
def image(collection: Served, id: Id) -> Json:
    """An image's size, and its files with their metadata."""
    with collection.searcher.database.connection() as connection:
        load_recipe(connection)
        found = image_by_id(connection, id)
        if not (records := _records(connection, [found] if found else [], Filter())):
            raise NoSuchImage(id)
    return Json(records[0])


@router.get("/images/{id}/preview", response_class=Response, responses=_JPEG)
def stored_preview(collection: Served, id: Id, side: Side = _PREVIEW_SIDE) -> Response:
    """An upright JPEG, whatever the original's format; 410 if that is offline.

    The headers `Original-Width` and `Original-Height` give the size that coordinates refer to.
    """
    return _preview(original(collection.searcher.database, id), side)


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


def _records(
    connection: Connection, images: list[StoredImage], filter: Filter
) -> list[dict[str, Any]]:
    files = files_of(connection, [image.id for image in images], filter)
    return [
        image._asdict() | {"files": [asdict(file) for file in files[image.id]]}
        for image in images
        if image.id in files
    ]
