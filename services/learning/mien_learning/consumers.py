"""One batch of events, from evidence through learning to new policies, in one transaction."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from prometheus_client import Histogram

from mien_learning.evidence.choices import settle_outcomes
from mien_learning.evidence.join import take_in
from mien_learning.evidence.ledger import LEDGERS
from mien_learning.evidence.news import News
from mien_learning.evidence.opinions import mean_reward
from mien_learning.experiments.enrolment import enrol
from mien_learning.insights.activity import keep_pulses
from mien_learning.insights.alerts.sentiment import alert_of_fall
from mien_learning.insights.projections import project
from mien_learning.offline.jobs import consumers as jobs
from mien_learning.online.choices.standings import keep_score
from mien_learning.online.teaching import learn
from mien_learning.policies.catching_up import catch_up
from mien_shared import tracing
from mien_shared.bus.inbox import Inbox
from mien_shared.events.topics import (
    AGENT_UPDATED,
    CHOICE_RECORDED,
    FEEDBACK_CREATED,
    INTERACTION_RECORDED,
    TRAINING_REPORTED,
)
from mien_shared.store import Transaction

_MOST_TRACES_FOLLOWED = 16
_REWARDS = Histogram(
    "mien_reward",
    "An episode's reward at each change, moved from [-1, 1] onto [0, 1].",
    buckets=(0.1, 0.3, 0.45, 0.55, 0.7, 0.9, 1),
)


async def handle(interval: timedelta, transaction: Transaction, inbox: Inbox) -> None:
    news = await take_in(
        transaction,
        inbox.states(AGENT_UPDATED),
        inbox.states(INTERACTION_RECORDED),
        inbox.states(FEEDBACK_CREATED),
        inbox.states(CHOICE_RECORDED),
    )
    for record, trace in inbox.traced(FEEDBACK_CREATED):
        if own := tracing.step(transaction, "learn from feedback", trace, agent=record.agent_id):
            ledger = await transaction.edit(LEDGERS, record.agent_id)
            ledger.traces = [*ledger.traces, own][-_MOST_TRACES_FOLLOWED:]
    await digest(transaction, news, interval)
    await jobs.note_reports(transaction, inbox.states(TRAINING_REPORTED))
    transaction.on_commit(partial(_observe_rewards, news))


async def digest(transaction: Transaction, news: Sequence[News], interval: timedelta) -> None:
    await draw_conclusions(transaction, news)
    for each in news:
        await enrol(transaction, each)
        await alert_of_fall(transaction, each)
    moved = {each.ledger.agent_id: each.rated_by_owner for each in news if each.bears_on_policy}
    await catch_up(transaction, moved, interval)
    await jobs.note_news(transaction, news)


async def draw_conclusions(transaction: Transaction, news: Sequence[News]) -> None:
    """All that follows from evidence and is only a projection, so a replay does it too."""
    for each in news:
        await settle_outcomes(transaction, each)
        await keep_score(transaction, each)
    await learn(transaction, news)
    await keep_pulses(transaction, news)
    await project(transaction, news)


def _observe_rewards(news: Sequence[News]) -> None:
    for lesson in (lesson for each in news for lesson in each.lessons):
        if (reward := mean_reward(lesson.after)) is not None:
            _REWARDS.observe((reward + 1) / 2)
