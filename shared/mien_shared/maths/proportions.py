"""Estimates how often one side wins, with Wilson's score interval. A tie is half a win."""

from collections.abc import Sequence
from typing import NamedTuple, Self


class Proportion(NamedTuple):
    """A win rate, with the ends of its confidence interval."""

    estimate: float
    low: float
    high: float
    trials: int

    @classmethod
    def of(cls, wins: Sequence[float], confidence: float = 0.95) -> Self:
        """Summarizes trials that each score from 0 for a loss to 1 for a win."""
        if not wins:
            return cls(0.5, 0, 1, 0)
        from scipy.stats import binomtest  # too slow to import at start-up

        test = binomtest(0, len(wins))
        # `binomtest` accepts only whole wins, but Wilson's formula holds for fractions too.
        test.k = sum(wins)
        low, high = test.proportion_ci(confidence, method="wilson")
        return cls(test.k / test.n, max(float(low), 0), min(float(high), 1), test.n)

    def __str__(self) -> str:
        return f"{self.estimate:.0%} of {self.trials:,} ({self.low:.0%} to {self.high:.0%})"


def win_score(first: float, second: float) -> float:
    """Returns 1 if the first score is greater, 0 if the second is, and 0.5 for a tie."""
    return 0.5 if abs(first - second) < 1e-6 else float(first > second)
