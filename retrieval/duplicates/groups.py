"""What `duplicates` lists. `to_dict` gives the JSON of the command line."""

from dataclasses import dataclass, field
from typing import Any

from retrieval.results import Evidence, Pictured


@dataclass(frozen=True)
class Member:
    """A file. Identical files have the same id."""

    id: int
    path: str
    width: int
    height: int
    size: int | None
    """In bytes. None if the picture was added under a name."""
    metadata: dict[str, Any] = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True)
class Pair(Pictured):
    """`a` appears in `b`. Between two subsets, `a` is from the first."""

    a: Member
    b: Member
    group: int | None
    evidence: Evidence
    """With `a` as the query."""
    region: list[float] | None = None
    """For a cloned area, x, y, width and height of the place that `evidence` maps to another."""

    @property
    def identical(self) -> bool:
        """Whether two files have the same bytes."""
        return self.a.id == self.b.id and self.region is None

    def to_dict(self) -> dict[str, Any]:
        head = {"a": self.a.path, "b": self.b.path, "group": self.group}
        ids = {"a_id": self.a.id, "b_id": self.b.id, "identical": self.identical}
        region = {"region": self.region} if self.region else {}
        return head | ids | region | self.evidence.to_dict()


@dataclass(frozen=True)
class Group(Pictured):
    """Files that come from one picture, or else a lone pair that shares a small part."""

    number: int | None
    """From 1 for the largest group. None for a lone pair."""
    members: list[Member]
    """The best original first."""
    pairs: list[Pair]

    def to_dict(self) -> dict[str, Any]:
        return {
            "group": self.number,
            "members": [member.to_dict() for member in self.members],
            "pairs": [pair.to_dict() for pair in self.pairs],
        }
