"""How good rankings are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

RECALLS = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Outcome:
    """One query's ranking, judged."""

    right: Sequence[bool]
    """For each listed picture, best first."""
    relevant: int
    """How many right answers there are, listed or not."""
    matches: Sequence[bool] = ()
    """For each listed picture, whether the method calls it a match."""

    @property
    def precisions(self) -> np.ndarray:
        """At the rank of each right answer. One that is not listed has precision 0."""
        ranks = np.flatnonzero(self.right) + 1
        return np.pad(np.arange(1, len(ranks) + 1) / ranks, (0, self.relevant - len(ranks)))

    def found(self, top: int) -> int:
        return int(sum(self.right[:top]))

    def curve(self) -> np.ndarray:
        """At each of RECALLS, the best precision with at least that recall."""
        best_from_here = np.maximum.accumulate(self.precisions[::-1])[::-1]
        needed = np.ceil((RECALLS * self.relevant).round(9)).astype(int)
        return best_from_here[np.maximum(needed, 1) - 1]


@dataclass(frozen=True)
class Quality:
    """Means over the queries that have a right answer, except for `false_matches`."""

    queries: int
    map: float
    precision: float
    """Of the first `top` places; one that is left empty counts as wrong."""
    recall: float
    accuracy: float
    """1-NN: the share whose first result is right."""
    curve: list[float]
    """Interpolated precision at recall 0, 0.05, … 1."""
    false_matches: float | None = None
    """The share of queries with no right answer that got a match, where that applies."""
    found: float | None = None
    """The share whose first result is right and a match, where that applies."""

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], top: int, verifies: bool = False) -> "Quality":
        """`verifies` says that the method tells matches from the rest of its ranking."""
        scored = [outcome for outcome in outcomes if outcome.relevant]
        unanswerable = [outcome for outcome in outcomes if not outcome.relevant]

        def mean(measure: Callable[[Outcome], Any], over: Sequence[Outcome] = scored) -> Any:
            return np.mean([measure(each) for each in over], axis=0).round(4).tolist()

        return cls(
            queries=len(scored),
            map=mean(lambda each: each.precisions.mean()),
            precision=mean(lambda each: each.found(top) / top),
            recall=mean(lambda each: each.found(top) / each.relevant),
            accuracy=mean(lambda each: each.found(1)),
            curve=mean(Outcome.curve),
            false_matches=mean(lambda each: any(each.matches), unanswerable)
            if verifies and unanswerable
            else None,
            found=mean(lambda each: any(each.right[:1]) and any(each.matches[:1]))
            if verifies
            else None,
        )
