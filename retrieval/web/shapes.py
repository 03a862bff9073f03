"""The JSON that the API returns, for its OpenAPI description. Tests hold the routes to it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from retrieval.results import Status
from retrieval.settings import Relation


class Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Failure(Shape):
    status: Literal["error"]
    message: str
    results: list[Any]
    """Always empty."""


class Evidence(Shape):
    """Present for a verified match. Coordinates are pixels of the originals."""

    relation: Relation | None = None
    sim: float | None = None
    inliers: int | None = None
    mirrored: bool | None = None
    rotation: float | None = None
    """Degrees clockwise, after mirroring."""
    scale: float | None = None
    outline: list[tuple[float, float]] | None = None
    """The query's corners in the result, from top left clockwise."""
    query_coverage: float | None = None
    image_coverage: float | None = None
    homography: list[tuple[float, float, float]] | None = None
    """From the query's pixels to the result's."""
    points: list[tuple[float, float, float, float]] | None = None
    """On request: each verified pair, as x and y in the query and then in the result."""
    triangles: list[tuple[int, int, int]] | None = None
    """On request: some of the matched triangles, as rows of `points`."""


class RegionPair(Shape):
    query_region: int
    query_box: tuple[int, int, int, int]
    region: int
    box: tuple[int, int, int, int]
    likeness: float


class Result(Evidence):
    id: int
    path: str
    paths: list[str]
    score: float
    """Higher is better."""
    match: bool
    metadata: dict[str, Any]
    regions: list[RegionPair] | None = None
    """From the method `regions`."""


class Answer(Shape):
    query: str
    status: Status
    message: str | None = None
    results: list[Result]


class Comparison(Evidence):
    a: str
    b: str
    status: Status
    match: bool
    message: str | None = None


class File(Shape):
    path: str
    size: int | None
    """In bytes. Null for a picture that was added under a name."""
    metadata: dict[str, Any]


class Image(Shape):
    id: int
    width: int
    height: int
    files: list[File]


class Images(Shape):
    images: list[Image]
    next: int | None
    """The `after` of the next page, if there is one."""


class Member(File):
    id: int
    width: int
    height: int


class Pair(Evidence):
    """`a` is the query."""

    a: str
    b: str
    a_id: int
    b_id: int
    group: int | None
    identical: bool


class Group(Shape):
    group: int | None
    """Null for a lone pair that shares a small part."""
    members: list[Member]
    """The best original first."""
    pairs: list[Pair]


class Groups(Shape):
    groups: list[Group]
    total: int
    next: int | None
    """The `after` of the next page, if there is one."""
    unsearched: int
    """The number of images that `retrieval duplicates` has yet to search for."""


class CollectionStatus(Shape):
    database: str
    collection: str
    images: int
    files: int
    signatures: int
    bytes: int
    settings: dict[str, Any]
    built_at: str
    outdated: int
    offline: list[str]
    """Ingested folders that are now gone or empty."""
    failures: list[dict[str, str]]
    """The `path` and `reason` of each file that could not be indexed."""
