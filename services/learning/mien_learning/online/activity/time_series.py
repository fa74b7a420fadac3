"""An agent's recent activity in one bounded row, so that a thousand can be read at once."""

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
"""Satisfaction is summed in thousandths, so that taking a vote out leaves no trace."""


class Bucket(NamedTuple):
    positive: int = 0
    negative: int = 0
    neutral: int = 0
    versions: int = 0
    learned: int = 0
    learned_satisfaction: int = 0
    held_out: int = 0
    held_out_satisfaction: int = 0

    @classmethod
    def total(cls, beats: Iterable[Iterable[int]]) -> "Bucket":
        return cls(*map(sum, zip(*beats, strict=True)))


_ROW = 1 + len(Bucket._fields)


class Resolution(NamedTuple):
    step: timedelta
    steps: int

    def slot(self, moment: datetime) -> int:
        return (moment - EPOCH) // self.step

    def slots(self, now: datetime) -> range:
        latest = self.slot(now)
        return range(latest - self.steps + 1, latest + 1)


SCALES: dict[Span, Resolution] = {
    "hour": Resolution(timedelta(minutes=1), 60),
    "days": Resolution(timedelta(hours=1), 48),
    "month": Resolution(timedelta(days=1), 30),
}


class TimeSeries(Model):
    agent_id: str
    owner_id: str | None = None
    is_deleted: bool = False
    beats: dict[Span, str] = Field(default_factory=dict)
    """Each slot's number and then its beat, all with spaces between, for NumPy to read at once."""
    latest: Update | None = None
    watched_at: Time | None = None
    watch_at: Time | None = None
    """When its sentiment is next to be looked at. None while no rating is new."""
    alerted_at: dict[AlertKind, Time] = Field(default_factory=dict)

    def add(self, beats: Mapping[datetime, Bucket], now: datetime) -> None:
        for span, scale in SCALES.items() if beats else ():
            new = [(scale.slot(moment), beat) for moment, beat in beats.items()]
            rows, slots = _with_added(self.beats.get(span, ""), new), scale.slots(now)
            # One slot more is kept, since the clock that dated a vote may be a little ahead.
            self.beats[span] = " ".join(
                [row for slot, row in rows if slots.start <= slot <= slots.stop]
            )

    def add_versions_of(self, other: "TimeSeries") -> None:
        """They are the one thing here that no record of feedback tells."""
        for span, text in other.beats.items():
            theirs = [(slot, Bucket(*beat)) for slot, *beat in _rows_in(text).tolist()]
            new = [(slot, Bucket(versions=beat.versions)) for slot, beat in theirs]
            rows = _with_added(self.beats.get(span, ""), new)
            self.beats[span] = " ".join([row for _, row in rows])

    def series(self, span: Span, now: datetime) -> list[Bucket]:
        return series_of([self], span, now)


def series_of(pulses: Iterable[TimeSeries], span: Span, now: datetime) -> list[Bucket]:
    """Their sum in each of the span's slots, oldest first."""
    rows = _rows_in(" ".join(filter(None, (pulse.beats.get(span) for pulse in pulses))))
    return [Bucket(*sums) for sums in _summed(rows, SCALES[span].slots(now)).tolist()]


def _with_added(text: str, beats: Iterable[tuple[int, Bucket]]) -> list[tuple[int, str]]:
    """Each slot and its text. Only those that change are parsed: this runs for every version."""
    words = text.split()
    rows = {int(words[at]): words[at : at + _ROW] for at in range(0, len(words), _ROW)}
    for slot, beat in beats:
        sums = Bucket.total([beat, map(int, rows.pop(slot)[1:])]) if slot in rows else beat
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
