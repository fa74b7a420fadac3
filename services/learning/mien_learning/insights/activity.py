"""Updates agents' time series, and reads them for one agent or for all that a key reaches."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from mien.models import Activity, AgentTraining, Moment, Overview, Satisfaction, Span
from mien_learning.offline.jobs.collections import TRAINING_STATES
from mien_learning.offline.jobs.method_selection import training_status
from mien_learning.online.activity.time_series import (
    RESOLUTIONS,
    TIME_SERIES,
    WHOLE,
    Bucket,
    TimeSeries,
    summed_buckets,
)
from mien_learning.online.evidence.change_set import ChangeSet
from mien_learning.online.evidence.observations import Observations, mean_reward
from mien_shared.infra.auth.callers import Caller
from mien_shared.infra.clock import EPOCH
from mien_shared.infra.store import Store, Transaction, fetch_many, fetch_page
from mien_shared.infra.web import Paging
from mien_shared.maths.policy.policy import HOLDOUT, UNSTYLED

_WATCH_EVERY = timedelta(seconds=30)
_UPDATES_SHOWN = 6
_TRAINING_SHOWN = 5


async def update_time_series(transaction: Transaction, change_sets: Sequence[ChangeSet]) -> None:
    relevant = [
        changes for changes in change_sets if changes.agent or changes.entries or changes.updates
    ]
    await transaction.load(TIME_SERIES, [(changes.stats.agent_id,) for changes in relevant])
    now = transaction.now()
    for changes in relevant:
        time_series = await transaction.edit(TIME_SERIES, changes.stats.agent_id)
        time_series.owner_id, time_series.is_deleted = (
            changes.stats.owner_id,
            changes.stats.is_deleted,
        )
        time_series.add(
            {at: Bucket.total(buckets) for at, buckets in _buckets_in(changes).items()}, now
        )
        if changes.entries and not time_series.watch_at:
            time_series.watch_at = (time_series.watched_at or now - _WATCH_EVERY) + _WATCH_EVERY


def _buckets_in(changes: ChangeSet) -> dict[datetime, list[Bucket]]:
    buckets = defaultdict(list)
    for judgement, sign in changes.counted:
        if count := judgement.count:
            bucket = Bucket(sign * count.positive, sign * count.negative, sign * count.neutral)
            buckets[_minute(judgement.created_at)].append(bucket)
    for update in (one for one in changes.updates if one.draw.arm != UNSTYLED):
        (was, before), (is_, after) = _rated(update.before), _rated(update.after)
        buckets[_minute(update.draw.started_at)].append(
            Bucket(held_out=is_ - was, held_out_satisfaction=after - before)
            if update.draw.arm == HOLDOUT
            else Bucket(learned=is_ - was, learned_satisfaction=after - before)
        )
    return buckets


def _rated(observations: Observations) -> tuple[int, int]:
    """Returns whether the episode is rated, as 0 or 1, and its satisfaction in thousandths."""
    reward = mean_reward(observations)
    return (0, 0) if reward is None else (1, round(WHOLE * (reward + 1) / 2))


def _minute(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def activity_of(all_series: Sequence[TimeSeries], span: Span, now: datetime) -> Activity:
    resolution = RESOLUTIONS[span]
    buckets = zip(resolution.slots(now), summed_buckets(all_series, span, now), strict=True)
    moments = [_moment(EPOCH + slot * resolution.step, bucket) for slot, bucket in buckets]
    return Activity(span=span, moments=moments)


def _moment(start: datetime, bucket: Bucket) -> Moment:
    def satisfaction(episodes: int, total: int) -> Satisfaction:
        mean = total / episodes / WHOLE if episodes else None
        return Satisfaction(episodes=episodes, mean=mean)

    return Moment(
        start=start,
        positive=bucket.positive,
        negative=bucket.negative,
        neutral=bucket.neutral,
        versions=bucket.versions,
        learned=satisfaction(bucket.learned, bucket.learned_satisfaction),
        holdout=satisfaction(bucket.held_out, bucket.held_out_satisfaction),
    )


async def overview_for(store: Store, caller: Caller, span: Span, now: datetime) -> Overview:
    all_series = [
        time_series
        async for page in Paging.every_agent(store, TIME_SERIES, caller)
        for time_series in page
        if not time_series.is_deleted
    ]
    updates = filter(None, (time_series.latest for time_series in all_series))
    return Overview(
        **dict(activity_of(all_series, span, now)),
        agents=len(all_series),
        updates=heapq.nlargest(_UPDATES_SHOWN, updates, key=lambda update: update.created_at),
        training=await _training_among(
            store, caller, [time_series.agent_id for time_series in all_series]
        ),
    )


async def _training_among(store: Store, caller: Caller, ids: list[str]) -> list[AgentTraining]:
    if caller.reaches_every_agent:
        training_states, _ = await fetch_page(store, TRAINING_STATES, "on", limit=_TRAINING_SHOWN)
    else:
        training_states = [
            training
            for _, training in sorted((await fetch_many(store, TRAINING_STATES, ids)).items())
        ]
    return [
        AgentTraining(**dict(status), agent_id=training.agent_id)
        for training in training_states
        if training.settings.base_model and (status := training_status(training))
    ][:_TRAINING_SHOWN]
