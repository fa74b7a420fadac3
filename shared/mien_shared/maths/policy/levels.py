"""Defines the discrete values, or levels, at which a trait is served."""

from functools import lru_cache

from mien.models import Bounds

LEVELS = tuple(step / 10 for step in range(11))
"""There are few enough that each can have its own wording, and so a real effect on a reply."""


STEP = 0.2
"""The furthest that exploration strays from the best guess, and that one tag moves a trait."""


def tenths_in(value: float) -> int:
    """Returns the index of the level that is nearest to the value."""
    return round(value * (len(LEVELS) - 1))


def levels_through(value: float, bounds: Bounds) -> tuple[float, ...]:
    """Returns the levels within bounds, ascending, with `value` in place of the nearest one."""
    return _levels_through(value, bounds.min, bounds.max)


@lru_cache(maxsize=1024)
def _levels_through(value: float, low: float, high: float) -> tuple[float, ...]:
    nearest, clip = LEVELS[tenths_in(value)], Bounds(min=low, max=high).clip
    return tuple(sorted({clip(value if level == nearest else level) for level in LEVELS}))


def around(value: float, bounds: Bounds, reach: float = STEP, direction: int = 0) -> Bounds:
    """Returns the part of `bounds` within `reach` of `value`.

    A nonzero `direction` keeps only that side.
    """
    low = value if direction > 0 else round(value - reach, 9)
    high = value if direction < 0 else round(value + reach, 9)
    return Bounds(min=bounds.clip(low), max=bounds.clip(high))
