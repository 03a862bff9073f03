"""Reviewing what `retrieval duplicates` has found."""

import os
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AfterValidator, BaseModel, ConfigDict

from retrieval.web import shapes
from retrieval.web.parameters import Id, Served, Where
from retrieval.web.replies import Json

router = APIRouter(prefix="/duplicates")

# JSON can spell text that no file name is; encoding that fails, and so refuses it.
StoredPath = Annotated[str, AfterValidator(lambda path: os.fsdecode(os.fsencode(path)))]


class Dismissal(BaseModel):
    """A pair as it is listed. Identical files share an id, so only their paths can name them."""

    model_config = ConfigDict(extra="forbid")

    a: StoredPath
    b: StoredPath
    undo: bool = False


@router.get("", response_model=shapes.Groups)
def duplicates(
    collection: Served,
    where: Where,
    dismissed: Annotated[bool, Query(description="List the dismissed pairs instead.")] = False,
    after: Annotated[int, Query(ge=0, description="The number of groups to skip.")] = 0,
    count: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Json:
    """A page of the groups on record, the largest first. This searches nothing."""
    groups, end = collection.duplicates(where=where, dismissed=dismissed), after + count
    return Json(
        {
            "groups": [group.to_dict() for group in groups[after:end]],
            "total": len(groups),
            "next": end if end < len(groups) else None,
            "unsearched": collection.unsearched(where=where),
        }
    )


@router.get("/{a_id}/{b_id}", response_model=shapes.Evidence)
def pair(collection: Served, a_id: Id, b_id: Id) -> Json:
    """The stored evidence for a pair of different images, with its points and triangles."""
    evidence = collection.evidence(a_id, b_id)
    return Json(evidence.to_dict() | collection.correspondence(evidence, b_id))


@router.post("/dismiss", status_code=204)
def dismiss(collection: Served, pair: Dismissal) -> None:
    """Leave a pair out of every later list, or with `undo` put it back. No file is touched."""
    collection.dismiss(pair.a, pair.b, undo=pair.undo)
