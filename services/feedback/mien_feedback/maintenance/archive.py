"""Supplies feedback records to a replay, and fills gaps in this service's projections."""

from collections.abc import AsyncIterator
from functools import partial

from mien_feedback.intake import backfill
from mien_feedback.intake.collections import FEEDBACK
from mien_feedback.reviews import agreement
from mien_feedback.turns import consumers as turns
from mien_shared.events.envelope import Message
from mien_shared.events.topics import AGENT_UPDATED, FEEDBACK_CREATED, INTERACTION_RECORDED
from mien_shared.infra.bus.inbox import Inbox
from mien_shared.infra.runtime import Archive
from mien_shared.infra.store import Transaction, Writer, fetch_pages
from mien_shared.infra.store.reads import first_parts


def archive_of(writer: Writer) -> Archive:
    async def records_of(agent_id: str) -> AsyncIterator[list[Message]]:
        # The withdrawn go first, so that what they replaced is never in force.
        for index in ("withdrawn", "agent"):
            async for records in fetch_pages(writer.store, FEEDBACK, index, (agent_id,)):
                yield writer.stamp(FEEDBACK_CREATED, records)

    return Archive(partial(first_parts, writer.store, FEEDBACK, "agent"), records_of, _backfill)


async def _backfill(transaction: Transaction, inbox: Inbox) -> None:
    """Updates the projections. It derives and judges nothing, since those results are records."""
    for agent in inbox.states(AGENT_UPDATED):
        await backfill.note_agent(transaction, agent)
    records = inbox.states(FEEDBACK_CREATED)
    new_turns = await turns.record_turns(transaction, inbox.states(INTERACTION_RECORDED))
    await turns.note_complaints(transaction, records)
    await agreement.mark_unsettled(transaction, records, [new_turn.turn for new_turn in new_turns])
