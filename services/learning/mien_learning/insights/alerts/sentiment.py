"""Watching each agent's ratings for a sudden drop, and for a slow decline."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

import scipy  # which loads its slow submodules only when they are used

from mien.models import AlertKind
from mien_learning.online.activity.alerts import raise_alert
from mien_learning.online.activity.time_series import TIME_SERIES, Bucket, TimeSeries
from mien_learning.online.evidence.change_set import ChangeSet
from mien_shared.infra.store import Transaction, Writer, fetch_due

_FEWEST_RATINGS = 20
_LEAST_DROP, _DROP_P = 0.15, 1e-4
"""The p is small because the test is run again with every few ratings."""
_LEAST_DECLINE, _DECLINE_P = 0.1, 0.005
_DAYS_OF_A_TREND, _FEWEST_DAYS = 14, 7
_QUIET_AFTER: dict[AlertKind, timedelta] = {
    "sentiment_drop": timedelta(days=1),
    "declining_trend": timedelta(days=7),
}
_AGENTS_A_STEP = 20


async def check_agents(writer: Writer) -> bool:
    due = await fetch_due(writer.store, TIME_SERIES, "watch", writer.clock(), limit=_AGENTS_A_STEP)
    if due:
        await writer.run(partial(_watch, [pulse.agent_id for pulse in due]))
    return len(due) == _AGENTS_A_STEP


async def _watch(agent_ids: list[str], transaction: Transaction) -> None:
    await transaction.load(TIME_SERIES, [(agent_id,) for agent_id in agent_ids])
    for agent_id in agent_ids:
        pulse, now = await transaction.edit(TIME_SERIES, agent_id), transaction.now()
        pulse.watched_at, pulse.watch_at = now, None
        for kind, look in zip(_QUIET_AFTER, (drop_in, decline_in), strict=True):
            if not _is_quiet(pulse, kind, now) and (summary := look(pulse, now)):
                raise_alert(transaction, pulse, kind, summary)


async def alert_of_fall(transaction: Transaction, news: ChangeSet) -> None:
    """The learner sees a sudden fall within a few votes, sooner than a week's counts can."""
    if news.fall:
        pulse = await transaction.edit(TIME_SERIES, news.ledger.agent_id)
        if not _is_quiet(pulse, "sentiment_drop", transaction.now()):
            summary = (
                f"The latest {'ratings' if news.fall == 'people' else 'signals'} are well below "
                "the usual. What was learned is kept, and changes only if style proves the cause"
            )
            raise_alert(transaction, pulse, "sentiment_drop", summary)


def _is_quiet(pulse: TimeSeries, kind: AlertKind, now: datetime) -> bool:
    last = pulse.alerted_at.get(kind)
    return pulse.is_deleted or bool(last and now < last + _QUIET_AFTER[kind])


def drop_in(pulse: TimeSeries, now: datetime) -> str | None:
    """The last hour, or the last day, against the rest of the week."""
    week = Bucket.total(pulse.series("month", now)[-8:])
    windows = {"hour": pulse.series("hour", now), "day": pulse.series("days", now)[-24:]}
    for name, beats in windows.items():
        ups, downs, *_ = Bucket.total(beats)
        earlier_ups, earlier_downs = week.positive - ups, week.negative - downs
        if min(ups + downs, earlier_ups + earlier_downs) < _FEWEST_RATINGS:
            continue
        if min(ups, downs, earlier_ups, earlier_downs) < 0:  # a producer's clock was far out
            continue
        share, earlier = ups / (ups + downs), earlier_ups / (earlier_ups + earlier_downs)
        table = [[ups, downs], [earlier_ups, earlier_downs]]
        if (
            earlier - share >= _LEAST_DROP
            and scipy.stats.fisher_exact(table, "less").pvalue < _DROP_P
        ):
            return (
                f"{share:.0%} of the last {name}'s {ups + downs:,} ratings are positive, "
                f"against {earlier:.0%} in the week before"
            )
    return None


def decline_in(pulse: TimeSeries, now: datetime) -> str | None:
    """A day is one point, since its ratings share whatever happened on it."""
    shares = _daily_shares(pulse.series("month", now)[-_DAYS_OF_A_TREND:])
    if len(shares) < _FEWEST_DAYS:
        return None
    line = scipy.stats.linregress(list(shares), list(shares.values()), alternative="less")
    days = max(shares) - min(shares)
    if -line.slope * days >= _LEAST_DECLINE and line.pvalue < _DECLINE_P:
        return (
            f"The share of positive ratings has fallen by about {-100 * line.slope * days:.0f} "
            f"points over {days + 1} days"
        )
    return None


def _daily_shares(days: Sequence[Bucket]) -> dict[int, float]:
    return {
        day: beat.positive / rated
        for day, beat in enumerate(days)
        if (rated := beat.positive + beat.negative) >= _FEWEST_RATINGS / 4
    }
