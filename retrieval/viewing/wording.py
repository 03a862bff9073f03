"""Evidence in a few words."""

from retrieval.duplicates.groups import Pair
from retrieval.results import Evidence, Result
from retrieval.settings import Relation

_RELATIONS = {
    Relation.SAME: "The same picture",
    Relation.INSIDE: "The query is a part of this picture",
    Relation.CONTAINS: "This picture is a part of the query",
    Relation.SHARED_PART: "The two share a part",
}
_LINKS = {
    Relation.SAME: "is the same picture as",
    Relation.INSIDE: "is a part of",
    Relation.CONTAINS: "holds",
    Relation.SHARED_PART: "shares a part with",
}


def link(pair: Pair) -> str:
    """The words between a pair's two names."""
    if pair.region:
        return "has an area that is cloned within"
    return "is identical to" if pair.identical else _LINKS[pair.evidence.relation]


def verdict(evidence: Evidence | None) -> str:
    return _RELATIONS[evidence.relation] if evidence else "Ranked, not verified"


def pose(evidence: Evidence) -> str:
    """What turns the query into the result, leaving out what does not change."""
    direction = "clockwise" if evidence.rotation > 0 else "anticlockwise"
    steps = {
        "mirrored": evidence.mirrored,
        f"turned {abs(evidence.rotation):.0f}° {direction}": round(evidence.rotation),
        f"scaled to {evidence.scale:.0%}": round(100 * evidence.scale) != 100,
    }
    return ", ".join(step for step, applies in steps.items() if applies) or "in the same pose"


def figures(evidence: Evidence) -> str:
    return f"{evidence.inliers:,} points agree · {pose(evidence)}"


def support(result: Result) -> str:
    return figures(result.evidence) if result.evidence else f"score {result.score:g}"
