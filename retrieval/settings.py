"""Index-time settings, which a collection stores, and query-time options, which it does not."""

import math
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from retrieval.errors import RetrievalError

# Rises whenever the same pixels would give other keypoints or descriptors.
EXTRACTOR_VERSION = 1


class Detail(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


class Relation(StrEnum):
    SAME = "same"
    INSIDE = "inside"
    CONTAINS = "contains"
    SHARED_PART = "shared_part"


@dataclass(frozen=True)
class IndexSettings:
    """How pictures become rows. Stored with the collection as `dataclasses.asdict` gives it."""

    detail: Detail = Detail.NORMAL
    """The preset that the other fields came from."""
    extractor_version: int = EXTRACTOR_VERSION
    """The extractor that made the stored keypoints; queries must use the same one."""
    pixels: int = 500_000
    """Larger pictures are reduced to this area before keypoints are looked for."""
    keypoints: int = 1000
    """The most keypoints kept for an image."""
    triangles: int = 850
    """The most signatures stored for an image."""

    @classmethod
    def for_detail(cls, detail: Detail | str) -> "IndexSettings":
        return _PRESETS[Detail(detail)]


_PRESETS = {
    Detail.LOW: IndexSettings(Detail.LOW, pixels=300_000, keypoints=400, triangles=300),
    Detail.NORMAL: IndexSettings(),
    Detail.HIGH: IndexSettings(Detail.HIGH, pixels=2_000_000, keypoints=3000, triangles=5000),
}


@dataclass(frozen=True)
class SearchOptions:
    """How one search runs. None of these needs a new index."""

    method: str = "triangles"
    """A name in `retrieval.search.methods.METHODS`."""
    top: int = 10
    """The most results to list."""
    candidates: bool = False
    """Also list the unverified rest of the ranking."""
    region: tuple[float, float, float, float] | None = None
    """Search for this x, y, width and height of the query, in its original pixels."""
    where: tuple[str, ...] = ()
    """Conditions on metadata, such as `split=train` or `year>=2020`; all must hold."""
    under: Path | None = None
    """Keep only files in this folder or below it."""
    relations: tuple[Relation, ...] = ()
    """Keep only matches with one of these relations; empty keeps all."""
    angle_tolerance: int = 12
    """δa: how far a triangle's angles may differ, in degrees."""
    orientation_tolerance: int = 24
    """δo: how far its points' relative orientations may differ, in degrees."""

    def __post_init__(self) -> None:
        if self.top < 1:
            raise RetrievalError(f"--top must be at least 1, not {self.top}")
        if self.region and not (
            min(self.region[:2]) >= 0
            and min(self.region[2:]) >= 1
            and math.isfinite(sum(self.region))
        ):
            raise RetrievalError("--region X,Y,W,H needs X and Y from 0, and W and H from 1")
        if unknown := set(self.relations) - set(Relation):
            raise RetrievalError(f"--relation {unknown.pop()}: choose from {', '.join(Relation)}")
        for tolerance in (self.angle_tolerance, self.orientation_tolerance):
            if not 0 <= tolerance <= 180:
                raise RetrievalError(f"a tolerance is 0 to 180 degrees, not {tolerance}")
