"""Projects feedback into daily totals, and into each user's affinity for an agent."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from mien.models.base import Model, Time
from mien_learning.online.evidence.change_set import ChangeSet
from mien_learning.online.evidence.counts import Count
from mien_shared.infra.store import Collection, Transaction

_HALF_LIFE = timedelta(days=30)
_POINTS_A_RATING = 3.0
_POINTS_FOR_STRONG_AFFINITY = 20.0


class DayTotals(Model):
    agent_id: str
    day: str
    interactions: int = 0
    count: Count = Count()


class Affinity(Model):
    """A user's points with an agent: one for a reply, and a few either way for a rating.

    They halve each month.
    """

    agent_id: str
    user_id: str
    points: float = 0.0
    as_of: Time | None = None
    interactions: int = 0
    last_seen_at: Time | None = None

    def add(self, points: float, moment: datetime) -> None:
        latest = max(self.as_of or moment, moment)
        self.points = self._points_at(latest) + points * 0.5 ** ((latest - moment) / _HALF_LIFE)
        self.as_of = latest

    def strength(self, now: datetime) -> float:
        return round(1 - math.exp(-max(self._points_at(now), 0) / _POINTS_FOR_STRONG_AFFINITY), 6)

    def _points_at(self, moment: datetime) -> float:
        return self.points * math.pow(0.5, max((moment - (self.as_of or moment)) / _HALF_LIFE, 0))


DAYS = Collection(
    "learning_days", DayTotals, key=("agent_id", "day"), holds="projection", agent_field="agent_id"
)
AFFINITIES = Collection(
    "learning_ties",
    Affinity,
    key=("agent_id", "user_id"),
    holds="projection",
    agent_field="agent_id",
    user_field="user_id",
)


async def project(transaction: Transaction, change_sets: Sequence[ChangeSet]) -> None:
    days, affinities = [], []
    for changes in change_sets:
        agent_id, judgements = changes.stats.agent_id, [one for one, _ in changes.counted]
        days += [
            (agent_id, _day(at))
            for at in (*changes.interaction_times, *(one.created_at for one in judgements))
        ]
        affinities += [(agent_id, user_id) for user_id, _ in changes.user_interactions]
        affinities += [(agent_id, one.user_id) for one in judgements if one.user_id]
    await transaction.load(DAYS, days)
    await transaction.load(AFFINITIES, affinities)
    for changes in change_sets:
        await _project(transaction, changes)


async def _project(transaction: Transaction, changes: ChangeSet) -> None:
    agent_id = changes.stats.agent_id
    for moment in changes.interaction_times:
        (await transaction.edit(DAYS, agent_id, _day(moment))).interactions += 1
    for user_id, moment in changes.user_interactions:
        affinity = await transaction.edit(AFFINITIES, agent_id, user_id)
        affinity.add(1, moment)
        affinity.interactions += 1
        affinity.last_seen_at = max(affinity.last_seen_at or moment, moment)
    for judgement, sign in changes.counted:
        if (count := judgement.count) is None:
            continue
        day = await transaction.edit(DAYS, agent_id, _day(judgement.created_at))
        day.count = day.count.plus(count, sign)
        if judgement.user_id and judgement.value and judgement.source != "reviewer":
            affinity = await transaction.edit(AFFINITIES, agent_id, judgement.user_id)
            affinity.add(sign * _POINTS_A_RATING * judgement.value, judgement.created_at)


def _day(moment: datetime) -> str:
    return moment.date().isoformat()
