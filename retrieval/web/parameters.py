"""What the routes have in common."""

from typing import Annotated

from fastapi import Depends, Query, Request

from retrieval.collection import Collection

MAX_ID = 2**31 - 1


async def _served(request: Request) -> Collection:
    return request.app.state.collection


Served = Annotated[Collection, Depends(_served)]
Where = Annotated[
    list[str], Query(default_factory=list, description="As `--where`; all must hold.")
]
