"""What a search returns. `to_dict` gives the JSON of the command line and the HTTP API."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from retrieval.settings import Relation

if TYPE_CHECKING:
    import numpy as np


class Status(StrEnum):
    """How a query came out."""

    MATCH = "match"
    NO_MATCH = "no_match"
    TOO_LITTLE_DETAIL = "too_little_detail"
    RANKED = "ranked"
    ERROR = "error"


@dataclass(frozen=True)
class Evidence:
    """Why two pictures match. Coordinates are pixels of the originals as a viewer shows them."""

    relation: Relation
    sim: float
    """SIM, Eq. 12 of the Δ-TSR paper."""
    inliers: int
    """The number of verified point pairs."""
    mirrored: bool
    rotation: float
    """Degrees clockwise, after mirroring, from -180 to 180."""
    scale: float
    outline: list[list[float]]
    """The query's corners, from top left clockwise, in the result."""
    query_coverage: float
    image_coverage: float
    homography: list[list[float]] = field(repr=False)
    """3×3, from the query's pixels to the result's."""
    points: "np.ndarray" = field(repr=False, compare=False)
    """The verified pairs as rows of query x, y and result x, y. Too long for `to_dict`."""

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "points"}


@dataclass(frozen=True)
class Hit:
    """An image as a method ranks it."""

    id: int
    score: float
    """Higher is better."""
    evidence: Evidence | None = None
    """Only for verified matches."""
    details: dict[str, Any] = field(default_factory=dict)
    """What else the method has to say, such as which region matched which."""

    @property
    def match(self) -> bool:
        return self.evidence is not None


class TooLittleDetail(Exception):
    """A query that no picture could be shown to match. An outcome of a search, not a fault."""

    candidates: Sequence[Hit] = ()


@dataclass(frozen=True, kw_only=True)
class Result(Hit):
    """A hit with its files."""

    paths: list[str]
    metadata: dict[str, Any]
    """That of `path`."""

    @property
    def path(self) -> str:
        return self.paths[0]

    def to_dict(self) -> dict[str, Any]:
        head = {"id": self.id, "path": self.path, "paths": self.paths, "score": self.score}
        evidence = self.evidence.to_dict() if self.evidence else {}
        return head | {"match": self.match} | evidence | self.details | {"metadata": self.metadata}


@dataclass(frozen=True)
class Answer:
    """The outcome of one query."""

    query: str
    status: Status
    results: list[Result] = field(default_factory=list)
    message: str | None = None

    def to_dict(self) -> dict[str, Any]:
        message = {"message": self.message} if self.message else {}
        results = [result.to_dict() for result in self.results]
        return {"query": self.query, "status": self.status} | message | {"results": results}


@dataclass(frozen=True)
class Comparison:
    """Whether picture `a` appears in picture `b`."""

    a: str
    b: str
    status: Status
    evidence: Evidence | None = None
    message: str | None = None

    @property
    def match(self) -> bool:
        return self.evidence is not None

    def to_dict(self) -> dict[str, Any]:
        head = {"a": self.a, "b": self.b, "status": self.status, "match": self.match}
        message = {"message": self.message} if self.message else {}
        return head | message | (self.evidence.to_dict() if self.evidence else {})
