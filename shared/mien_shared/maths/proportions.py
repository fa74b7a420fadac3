"""How often one side won, with Wilson's interval. A tie is half a win."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple, Self


class Proportion(NamedTuple):
    estimate: float
    low: float
    high: float
    trials: int

    @classmethod
    def of(cls, wins: Sequence[float], confidence: float = 0.95) -> Self:
        if not (n := len(wins)):
            return cls(0.5, 0, 1, 0)
        p, z = fmean(wins), NormalDist().inv_cdf((1 + confidence) / 2)
        centre, reach = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
        low, high = ((centre + side * reach) / (1 + z * z / n) for side in (-1, 1))
        return cls(p, max(low, 0), min(high, 1), n)

    def __str__(self) -> str:
        return f"{self.estimate:.0%} of {self.trials:,} ({self.low:.0%} to {self.high:.0%})"


def leaning(first: float, second: float) -> float:
    """1 if the first is the greater, 0 if the second is, and 0.5 for a tie."""
    return 0.5 if abs(first - second) < 1e-6 else float(first > second)
