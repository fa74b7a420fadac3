"""One batch of events, from evidence through learning to new policies, in one transaction."""

from datetime import timedelta

from mien_learning.evidence.join import take_in
from mien_learning.online.traits import learn
from mien_learning.policies.publisher import publish_changes
from mien_shared.bus.consumer import Inbox
from mien_shared.events.topics import AGENT_UPDATED, FEEDBACK_CREATED, INTERACTION_RECORDED
from mien_shared.store import Transaction


async def handle(interval: timedelta, transaction: Transaction, inbox: Inbox) -> None:
    news = await take_in(
        transaction,
        inbox.states(AGENT_UPDATED),
        inbox.states(INTERACTION_RECORDED),
        inbox.states(FEEDBACK_CREATED),
    )
    await learn(transaction, news)
    await publish_changes(transaction, news, interval)
