"""Keeps an agent's recent activity in one bounded row, so a thousand can be read at once."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mien.models import AlertKind, Span, Update
from mien.models.base import Model, Time
from mien_shared.infra.clock import EPOCH
from mien_shared.infra.store import Collection

WHOLE = 1000
"""Satisfaction is summed in thousandths, so that removing a vote leaves no rounding error."""


class Bucket(NamedTuple):
    """The totals of one minute, hour or day."""

    positive: int = 0
    negative: int = 0
    neutral: int = 0
    versions: int = 0
    learned: int = 0
    learned_satisfaction: int = 0
    held_out: int = 0
    held_out_satisfaction: int = 0

    @classmethod
    def total(cls, buckets: Iterable[Iterable[int]]) -> "Bucket":
        return cls(*map(sum, zip(*buckets, strict=True)))


_ROW = 1 + len(Bucket._fields)


class Resolution(NamedTuple):
    """The length of a bucket, and how many buckets are kept."""

    step: timedelta
    steps: int

    def slot(self, moment: datetime) -> int:
        return (moment - EPOCH) // self.step

    def slots(self, now: datetime) -> range:
        latest = self.slot(now)
        return range(latest - self.steps + 1, latest + 1)


RESOLUTIONS: dict[Span, Resolution] = {
    "hour": Resolution(timedelta(minutes=1), 60),
    "days": Resolution(timedelta(hours=1), 48),
    "month": Resolution(timedelta(days=1), 30),
}


class TimeSeries(Model):
    agent_id: str
    owner_id: str | None = None
    is_deleted: bool = False
    buckets: dict[Span, str] = Field(default_factory=dict, alias="beats")
    """For each span, every slot's number and then its bucket, spaced for NumPy to parse at once."""
    latest: Update | None = None
    watched_at: Time | None = None
    watch_at: Time | None = None
    """When to check its sentiment next. It is None while there is no new rating."""
    alerted_at: dict[AlertKind, Time] = Field(default_factory=dict)

    def add(self, buckets: Mapping[datetime, Bucket], now: datetime) -> None:
        for span, resolution in RESOLUTIONS.items() if buckets else ():
            new = [(resolution.slot(moment), bucket) for moment, bucket in buckets.items()]
            rows, slots = _with_added(self.buckets.get(span, ""), new), resolution.slots(now)
            # One slot more is kept, since the clock that dated a vote may be a little ahead.
            self.buckets[span] = " ".join(
                [row for slot, row in rows if slots.start <= slot <= slots.stop]
            )

    def add_versions_of(self, other: "TimeSeries") -> None:
        """Copies the counts of versions, which alone can't be rebuilt from feedback records."""
        for span, text in other.buckets.items():
            theirs = [(slot, Bucket(*bucket)) for slot, *bucket in _rows_in(text).tolist()]
            new = [(slot, Bucket(versions=bucket.versions)) for slot, bucket in theirs]
            rows = _with_added(self.buckets.get(span, ""), new)
            self.buckets[span] = " ".join([row for _, row in rows])

    def buckets_in(self, span: Span, now: datetime) -> list[Bucket]:
        return summed_buckets([self], span, now)


def summed_buckets(all_series: Iterable[TimeSeries], span: Span, now: datetime) -> list[Bucket]:
    """Returns the sum of the time series in each of the span's slots, oldest first."""
    rows = _rows_in(
        " ".join(filter(None, (time_series.buckets.get(span) for time_series in all_series)))
    )
    return [Bucket(*sums) for sums in _summed(rows, RESOLUTIONS[span].slots(now)).tolist()]


def _with_added(text: str, buckets: Iterable[tuple[int, Bucket]]) -> list[tuple[int, str]]:
    """Returns each slot and its text.

    It parses only slots that change, as every version calls it.
    """
    words = text.split()
    rows = {int(words[at]): words[at : at + _ROW] for at in range(0, len(words), _ROW)}
    for slot, bucket in buckets:
        sums = Bucket.total([bucket, map(int, rows.pop(slot)[1:])]) if slot in rows else bucket
        if any(sums):
            rows[slot] = list(map(str, (slot, *sums)))
    return [(slot, " ".join(rows[slot])) for slot in sorted(rows)]


def _rows_in(text: str) -> NDArray[np.int64]:
    return np.fromstring(text, np.int64, sep=" ").reshape(-1, _ROW)


def _summed(rows: NDArray[np.int64], slots: range) -> NDArray[np.int64]:
    within = rows[(slots.start <= rows[:, 0]) & (rows[:, 0] < slots.stop)]
    sums = np.zeros((len(slots), len(Bucket._fields)), np.int64)
    np.add.at(sums, within[:, 0] - slots.start, within[:, 1:])
    return sums


TIME_SERIES = Collection(
    "learning_pulses",
    TimeSeries,
    key=("agent_id",),
    holds="projection",
    indexes={"owner": ("owner_id",), "watch": ("watch_at",)},
    agent_field="agent_id",
)
