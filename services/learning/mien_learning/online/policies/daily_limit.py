"""Tracks the best guesses of the last 24 hours, from which the daily limit is measured."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import Field

from mien.models.base import Model
from mien_shared.maths.policy.bounds import Ranges, Traits, as_ranges

_HOURS = 24


def _spanning(all_ranges: Iterable[Ranges]) -> Ranges:
    span: Ranges = {}
    for ranges in all_ranges:
        for name, (low, high) in ranges.items():
            lowest, highest = span.get(name, (low, high))
            span[name] = (min(lowest, low), max(highest, high))
    return span


class PastDay(Model):
    """Each trait's range in a sliding window. A calendar day would allow two moves at midnight."""

    by_hour: dict[int, Ranges] = Field(default_factory=dict)

    def record(self, traits: Traits, now: datetime) -> None:
        hour = int(now.timestamp() // 3600)
        self.by_hour[hour] = _spanning([self.by_hour.get(hour, {}), as_ranges(traits)])
        self.by_hour = {at: ranges for at, ranges in self.by_hour.items() if at >= hour - _HOURS}

    def ranges(self) -> Ranges:
        return _spanning(self.by_hour.values())
