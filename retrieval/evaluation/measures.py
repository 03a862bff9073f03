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
    """Means over the queries that have a right answer."""

    queries: int
    map: float
    precision: float
    """Of the first `top` places; one that is left empty counts as wrong."""
    recall: float
    accuracy: float
    """1-NN: the share whose first result is right."""
    curve: list[float]
    """Interpolated precision at recall 0, 0.05, … 1."""

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], top: int) -> "Quality":
        scored = [outcome for outcome in outcomes if outcome.relevant]

        def mean(measure: Callable[[Outcome], Any]) -> Any:
            return np.mean([measure(each) for each in scored], axis=0).round(4).tolist()

        return cls(
            queries=len(scored),
            map=mean(lambda each: each.precisions.mean()),
            precision=mean(lambda each: each.found(top) / top),
            recall=mean(lambda each: each.found(top) / each.relevant),
            accuracy=mean(lambda each: each.found(1)),
            curve=mean(Outcome.curve),
        )
