"""What the routes have in common."""

from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import Field

from retrieval.collection import Collection

MAX_ID = 2**31 - 1


async def _served(request: Request) -> Collection:
    return request.app.state.collection


Id = Annotated[int, Field(ge=0, le=MAX_ID)]
Served = Annotated[Collection, Depends(_served)]
Where = Annotated[
    list[str], Query(default_factory=list, description="As `--where`; all must hold.")
]
Under = Annotated[str | None, Query(description="As `--under`: a folder.")]
