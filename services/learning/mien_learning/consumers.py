"""One batch of events, from evidence through learning to new policies, in one transaction."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from prometheus_client import Histogram

from mien_learning.insights.activity import update_time_series
from mien_learning.insights.alerts.sentiment import alert_of_fall
from mien_learning.insights.projections import project
from mien_learning.offline.jobs import consumers as jobs
from mien_learning.online.choices.choice_stats import update_choice_stats
from mien_learning.online.evidence.agent_stats import AGENT_STATS
from mien_learning.online.evidence.change_set import ChangeSet
from mien_learning.online.evidence.choices import settle_outcomes
from mien_learning.online.evidence.ingest import ingest
from mien_learning.online.evidence.observations import mean_reward
from mien_learning.online.experiments.enrolment import enrol
from mien_learning.online.policies.scheduling import publish_due
from mien_learning.online.style.consumers import learn
from mien_shared.events.topics import (
    AGENT_UPDATED,
    CHOICE_RECORDED,
    FEEDBACK_CREATED,
    INTERACTION_RECORDED,
    TRAINING_REPORTED,
)
from mien_shared.infra import tracing
from mien_shared.infra.bus.inbox import Inbox
from mien_shared.infra.store import Transaction

_MOST_TRACES_FOLLOWED = 16
_REWARDS = Histogram(
    "mien_reward",
    "An episode's reward at each change, moved from [-1, 1] onto [0, 1].",
    buckets=(0.1, 0.3, 0.45, 0.55, 0.7, 0.9, 1),
)


async def handle(interval: timedelta, transaction: Transaction, inbox: Inbox) -> None:
    news = await ingest(
        transaction,
        inbox.states(AGENT_UPDATED),
        inbox.states(INTERACTION_RECORDED),
        inbox.states(FEEDBACK_CREATED),
        inbox.states(CHOICE_RECORDED),
    )
    for record, trace in inbox.traced(FEEDBACK_CREATED):
        if own := tracing.step(transaction, "learn from feedback", trace, agent=record.agent_id):
            ledger = await transaction.edit(AGENT_STATS, record.agent_id)
            ledger.traces = [*ledger.traces, own][-_MOST_TRACES_FOLLOWED:]
    await apply_changes(transaction, news, interval)
    await jobs.note_reports(transaction, inbox.states(TRAINING_REPORTED))
    transaction.on_commit(partial(_observe_rewards, news))


async def apply_changes(
    transaction: Transaction, news: Sequence[ChangeSet], interval: timedelta
) -> None:
    await update_projections(transaction, news)
    for each in news:
        await enrol(transaction, each)
        await alert_of_fall(transaction, each)
    moved = {each.ledger.agent_id: each.rated_by_owner for each in news if each.bears_on_policy}
    await publish_due(transaction, moved, interval)
    await jobs.note_changes(transaction, news)


async def update_projections(transaction: Transaction, news: Sequence[ChangeSet]) -> None:
    """All that follows from evidence and is only a projection, so a replay does it too."""
    for each in news:
        await settle_outcomes(transaction, each)
        await update_choice_stats(transaction, each)
    await learn(transaction, news)
    await update_time_series(transaction, news)
    await project(transaction, news)


def _observe_rewards(news: Sequence[ChangeSet]) -> None:
    for lesson in (lesson for each in news for lesson in each.lessons):
        if (reward := mean_reward(lesson.after)) is not None:
            _REWARDS.observe((reward + 1) / 2)
