"""The values that a trait is served at."""

from functools import lru_cache

from mien.models import Bounds

LEVELS = tuple(step / 10 for step in range(11))
"""Few enough that each can have its own wording, and so a real effect on a reply."""


STEP = 0.2
"""The furthest that exploring strays from the best guess, and that one tag moves a trait."""


def tenths_in(value: float) -> int:
    """The index of the nearest level."""
    return round(value * (len(LEVELS) - 1))


def levels_through(value: float, bounds: Bounds) -> tuple[float, ...]:
    """The levels within bounds, rising, with `value` in place of the one nearest to it."""
    return _levels_through(value, bounds.min, bounds.max)


@lru_cache(maxsize=1024)
def _levels_through(value: float, low: float, high: float) -> tuple[float, ...]:
    nearest, clip = LEVELS[tenths_in(value)], Bounds(min=low, max=high).clip
    return tuple(sorted({clip(value if level == nearest else level) for level in LEVELS}))


def around(value: float, bounds: Bounds, reach: float = STEP, direction: int = 0) -> Bounds:
    """The part of `bounds` within reach of `value`. A direction keeps just that side of it."""
    low = value if direction > 0 else round(value - reach, 9)
    high = value if direction < 0 else round(value + reach, 9)
    return Bounds(min=bounds.clip(low), max=bounds.clip(high))


def level_nearest(peak: float, through: float, bounds: Bounds) -> float:
    return min(levels_through(through, bounds), key=lambda level: abs(level - peak))
