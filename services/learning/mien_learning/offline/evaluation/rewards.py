"""Reports the distribution and the trend of an agent's rewards."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np
from scipy import stats

from mien.models import (
    Bin,
    Interval,
    Period,
    RewardReport,
    RewardsQuery,
    RewardWindow,
    WindowLength,
)
from mien_learning.offline.choice_logs import choice_logs
from mien_learning.offline.evaluation.significance import means_by_unit
from mien_learning.online.evidence.ingest import tallies_for
from mien_learning.online.evidence.rewards import blend
from mien_learning.online.evidence.targets import REPLIES
from mien_shared.infra.store import Store, fetch_pages
from mien_shared.maths.policy.serving import unit_of

_LENGTHS: dict[WindowLength, timedelta] = {
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
}
_A_MONDAY = datetime(1, 1, 1, tzinfo=UTC)
_MOST_WINDOWS_CHOSEN = 60
_FEWEST_FOR_A_TREND = 10


class TimedReward(NamedTuple):
    at: datetime
    reward: float
    unit: str
    conversation: str


async def timed_rewards(
    store: Store, agent_id: str, choice: str | None, period: Period
) -> AsyncIterator[TimedReward]:
    """Yields the reward of each judged reply, or each rated choice of this name, newest first."""
    if choice:
        count = 0
        async for log in choice_logs(store, agent_id, choice, period, Counter()):
            assert log.created_at
            chat = log.conversation_id or str(count := count + 1)
            yield TimedReward(log.created_at, log.reward, unit_of(log.user_id, chat), chat)
        return
    async for page in fetch_pages(
        store, REPLIES, "time", (agent_id,), since=period.since, until=period.until, descending=True
    ):
        for reply, tallies in zip(page, await tallies_for(store, page), strict=True):
            (reward, weight), chat = blend(tallies), reply.conversation_id or reply.id
            if weight and reply.created_at and not reply.is_spoiled:
                yield TimedReward(reply.created_at, reward, unit_of(reply.user_id, chat), chat)


def report(query: RewardsQuery, earned: Sequence[TimedReward]) -> RewardReport:
    rewards = np.array([one.reward for one in earned])
    span = max(one.at for one in earned) - min(one.at for one in earned)
    fitting = (name for name, length in _LENGTHS.items() if span <= _MOST_WINDOWS_CHOSEN * length)
    window = query.window or next(fitting, "week")
    length = _LENGTHS[window]
    times = [(one.at - _A_MONDAY) / length for one in earned]
    starts, places, counts = np.unique(np.floor(times), return_inverse=True, return_counts=True)
    frequencies, edges = np.histogram(rewards, np.linspace(-1, 1, 11).round(1))
    lower, median, upper = np.percentile(rewards, [25, 50, 75]).tolist()
    chats = [one.conversation for one in earned]
    slope = _slope(*(list(means_by_unit(chats, values).values()) for values in (times, rewards)))
    is_rising, is_falling = bool(slope and slope.low > 0), bool(slope and slope.high < 0)
    notes = [f"A trend needs {_FEWEST_FOR_A_TREND} conversations at different times."] * (not slope)
    if slope and span < length:
        slope, notes = None, [f"They span less than one {window}, so no rate is given."]
    return RewardReport(
        agent_id=query.agent_id,
        choice=query.choice,
        count=len(rewards),
        mean=rewards.mean(),
        median=median,
        quartiles=(lower, upper),
        histogram=[
            Bin(low=edges[at], high=edges[at + 1], count=n)
            for at, n in enumerate(frequencies.tolist())
        ],
        window=window,
        windows=[
            RewardWindow(
                start=_A_MONDAY + int(start) * length, count=int(count), mean=total / count
            )
            for start, count, total in zip(
                starts, counts, np.bincount(places, rewards), strict=True
            )
        ],
        improvement=slope,
        trend="improving" if is_rising else "declining" if is_falling else "stable",
        notes=notes,
    )


def _slope(times: list[float], rewards: list[float]) -> Interval | None:
    """Fits the trend.

    A conversation is one point, since its replies share their rater and often their rating.
    """
    if len(times) < _FEWEST_FOR_A_TREND or min(times) == max(times):
        return None
    if max(rewards) - min(rewards) < 1e-9:
        return Interval(estimate=0, low=0, high=0)
    line = stats.linregress(np.array(times) - min(times), rewards)
    margin = stats.t.ppf(0.975, len(times) - 2) * line.stderr
    return Interval(estimate=line.slope, low=line.slope - margin, high=line.slope + margin)
