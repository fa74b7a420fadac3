"""Keeping pulses, and reading them: for one agent, or summed over all that a key reaches."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

from mien.models import Activity, AgentTraining, Moment, Overview, Satisfaction, Span
from mien_learning.offline.jobs.collections import TRAINING_STATES
from mien_learning.offline.jobs.method_selection import training_status
from mien_learning.online.activity.time_series import (
    SCALES,
    TIME_SERIES,
    WHOLE,
    Bucket,
    TimeSeries,
    series_of,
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


async def update_time_series(transaction: Transaction, news: Sequence[ChangeSet]) -> None:
    felt = [each for each in news if each.agent or each.entries or each.lessons]
    await transaction.load(TIME_SERIES, [(each.ledger.agent_id,) for each in felt])
    now = transaction.now()
    for each in felt:
        pulse = await transaction.edit(TIME_SERIES, each.ledger.agent_id)
        pulse.owner_id, pulse.is_deleted = each.ledger.owner_id, each.ledger.is_deleted
        pulse.add({at: Bucket.total(beats) for at, beats in _beats_in(each).items()}, now)
        if each.entries and not pulse.watch_at:
            pulse.watch_at = (pulse.watched_at or now - _WATCH_EVERY) + _WATCH_EVERY


def _beats_in(news: ChangeSet) -> dict[datetime, list[Bucket]]:
    beats = defaultdict(list)
    for judgement, sign in news.counted:
        if count := judgement.count:
            beat = Bucket(sign * count.positive, sign * count.negative, sign * count.neutral)
            beats[_minute(judgement.created_at)].append(beat)
    for lesson in (one for one in news.lessons if one.draw.arm != UNSTYLED):
        (was, before), (is_, after) = _rated(lesson.before), _rated(lesson.after)
        beats[_minute(lesson.draw.started_at)].append(
            Bucket(held_out=is_ - was, held_out_satisfaction=after - before)
            if lesson.draw.arm == HOLDOUT
            else Bucket(learned=is_ - was, learned_satisfaction=after - before)
        )
    return beats


def _rated(observations: Observations) -> tuple[int, int]:
    reward = mean_reward(observations)
    return (0, 0) if reward is None else (1, round(WHOLE * (reward + 1) / 2))


def _minute(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)


def activity_of(pulses: Sequence[TimeSeries], span: Span, now: datetime) -> Activity:
    scale = SCALES[span]
    beats = zip(scale.slots(now), series_of(pulses, span, now), strict=True)
    moments = [_moment(EPOCH + slot * scale.step, beat) for slot, beat in beats]
    return Activity(span=span, moments=moments)


def _moment(start: datetime, beat: Bucket) -> Moment:
    def satisfaction(episodes: int, total: int) -> Satisfaction:
        mean = total / episodes / WHOLE if episodes else None
        return Satisfaction(episodes=episodes, mean=mean)

    return Moment(
        start=start,
        positive=beat.positive,
        negative=beat.negative,
        neutral=beat.neutral,
        versions=beat.versions,
        learned=satisfaction(beat.learned, beat.learned_satisfaction),
        holdout=satisfaction(beat.held_out, beat.held_out_satisfaction),
    )


async def overview_for(store: Store, caller: Caller, span: Span, now: datetime) -> Overview:
    pulses = [
        pulse
        async for page in Paging.every_agent(store, TIME_SERIES, caller)
        for pulse in page
        if not pulse.is_deleted
    ]
    updates = filter(None, (pulse.latest for pulse in pulses))
    return Overview(
        **dict(activity_of(pulses, span, now)),
        agents=len(pulses),
        updates=heapq.nlargest(_UPDATES_SHOWN, updates, key=lambda update: update.created_at),
        training=await _training_among(store, caller, [pulse.agent_id for pulse in pulses]),
    )


async def _training_among(store: Store, caller: Caller, ids: list[str]) -> list[AgentTraining]:
    if caller.reaches_every_agent:
        desks, _ = await fetch_page(store, TRAINING_STATES, "on", limit=_TRAINING_SHOWN)
    else:
        desks = [
            desk for _, desk in sorted((await fetch_many(store, TRAINING_STATES, ids)).items())
        ]
    return [
        AgentTraining(**dict(status), agent_id=desk.agent_id)
        for desk in desks
        if desk.settings.base_model and (status := training_status(desk))
    ][:_TRAINING_SHOWN]
