"""Compares two sides with a t-test whose unit is the user."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from scipy import stats

from mien.models import Comparison, Contestant, Interval

Means = Mapping[str, float]
"""The mean reward of each unit."""

_ALPHA = 0.05
_FEWEST_UNITS = 5
_MOSTLY = 0.8


def means_by_unit(units: Iterable[str], values: Iterable[float]) -> dict[str, float]:
    """Averages by unit, since one user's many ratings are not independent trials."""
    grouped = defaultdict(list)
    for unit, value in zip(units, values, strict=True):
        grouped[unit].append(value)
    return {unit: float(sum(own) / len(own)) for unit, own in grouped.items()}


def split_units(a: Means, b: Means, seed: int) -> tuple[Means, Means]:
    """Keeps each unit on just one side, as a live A/B test would."""

    def is_b(unit: str) -> int:
        return hashlib.sha256(f"{seed}\n{unit}".encode()).digest()[0] % 2

    return {k: v for k, v in a.items() if not is_b(k)}, {k: v for k, v in b.items() if is_b(k)}


def compare(names: tuple[str, str], a: Means, b: Means, doubt: str | None = None) -> Comparison:
    """Runs a paired test if most units are on both sides, and else Welch's.

    `doubt` is a reason why no winner may be named.
    """
    shared = sorted(a.keys() & b.keys())
    is_paired = bool(shared) and len(shared) >= _MOSTLY * max(len(a), len(b))
    first, second = (
        np.array([side[k] for k in (shared if is_paired else side)]) for side in (a, b)
    )
    if min(len(first), len(second)) < _FEWEST_UNITS:
        doubt = doubt or f"each side needs at least {_FEWEST_UNITS} users or conversations"
    figures = _NO_FIGURES if doubt else _test(first, second, is_paired)
    difference: Interval | None = figures["difference"]
    verdict: Literal["a", "b", "no difference", "can't tell"] = "can't tell"
    if difference:
        verdict = "b" if difference.low > 0 else "a" if difference.high < 0 else "no difference"
    contestants = [
        Contestant(name=name, mean_reward=values.mean() if len(values) else 0, units=len(values))
        for name, values in zip(names, (first, second), strict=True)
    ]
    advice = {
        "a": f"Prefer {names[0]}.",
        "b": f"Prefer {names[1]}, and confirm it with a canary.",
        "no difference": f"Keep {names[0]}: {names[1]} is not shown to be better.",
        "can't tell": f"A live experiment could, but {doubt}.",
    }
    return Comparison(
        a=contestants[0],
        b=contestants[1],
        winner={"a": names[0], "b": names[1]}.get(verdict),
        verdict=verdict,
        test="paired" if is_paired else "welch",
        recommendation=advice[verdict],
        notes=[],
        **figures,
    )


_NO_FIGURES: dict[str, Any] = dict.fromkeys(("difference", "t", "p_value", "cohens_d"))


def _test(a: Any, b: Any, is_paired: bool) -> dict[str, Any]:
    gap = float(b.mean() - a.mean())
    pooled = math.sqrt(
        ((len(a) - 1) * a.var(ddof=1) + (len(b) - 1) * b.var(ddof=1)) / (len(a) + len(b) - 2)
    )
    spread = float((b - a).std(ddof=1)) if is_paired else pooled
    if spread < 1e-9:  # every unit agrees, and t is not defined
        gap = round(gap, 9)
        return _NO_FIGURES | {"difference": Interval(estimate=gap, low=gap, high=gap)}
    result = stats.ttest_rel(b, a) if is_paired else stats.ttest_ind(b, a, equal_var=False)
    low, high = result.confidence_interval(1 - _ALPHA)
    return {
        "difference": Interval(estimate=gap, low=low, high=high),
        "t": float(result.statistic),
        "p_value": float(result.pvalue),
        "cohens_d": gap / spread,
    }
