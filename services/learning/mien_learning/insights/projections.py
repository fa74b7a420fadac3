"""Feedback by day, and each user's tie to an agent."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from mien.models.base import Model, Time
from mien_learning.online.evidence.change_set import ChangeSet
from mien_learning.online.evidence.counts import Count
from mien_shared.infra.store import Collection, Transaction

_HALF_LIFE = timedelta(days=30)
_POINTS_A_RATING = 3.0
_POINTS_FOR_A_STRONG_TIE = 20.0


class DayTotals(Model):
    agent_id: str
    day: str
    interactions: int = 0
    count: Count = Count()


class Affinity(Model):
    """Points that halve each month: one for a reply, and a few either way for a rating."""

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
        return round(1 - math.exp(-max(self._points_at(now), 0) / _POINTS_FOR_A_STRONG_TIE), 6)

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


async def project(transaction: Transaction, news: Sequence[ChangeSet]) -> None:
    days, ties = [], []
    for each in news:
        agent_id, judgements = each.ledger.agent_id, [one for one, _ in each.counted]
        days += [
            (agent_id, _day(at)) for at in (*each.arrivals, *(one.created_at for one in judgements))
        ]
        ties += [(agent_id, user_id) for user_id, _ in each.meetings]
        ties += [(agent_id, one.user_id) for one in judgements if one.user_id]
    await transaction.load(DAYS, days)
    await transaction.load(AFFINITIES, ties)
    for each in news:
        await _project(transaction, each)


async def _project(transaction: Transaction, news: ChangeSet) -> None:
    agent_id = news.ledger.agent_id
    for moment in news.arrivals:
        (await transaction.edit(DAYS, agent_id, _day(moment))).interactions += 1
    for user_id, moment in news.meetings:
        tie = await transaction.edit(AFFINITIES, agent_id, user_id)
        tie.add(1, moment)
        tie.interactions += 1
        tie.last_seen_at = max(tie.last_seen_at or moment, moment)
    for judgement, sign in news.counted:
        if (count := judgement.count) is None:
            continue
        day = await transaction.edit(DAYS, agent_id, _day(judgement.created_at))
        day.count = day.count.plus(count, sign)
        if judgement.user_id and judgement.value and judgement.source != "reviewer":
            tie = await transaction.edit(AFFINITIES, agent_id, judgement.user_id)
            tie.add(sign * _POINTS_A_RATING * judgement.value, judgement.created_at)


def _day(moment: datetime) -> str:
    return moment.date().isoformat()
