"""Evidence in a few words."""

from retrieval.results import Evidence, Result
from retrieval.settings import Relation

_RELATIONS = {
    Relation.SAME: "The same picture",
    Relation.INSIDE: "The query is a part of this picture",
    Relation.CONTAINS: "This picture is a part of the query",
    Relation.SHARED_PART: "The two share a part",
}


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
