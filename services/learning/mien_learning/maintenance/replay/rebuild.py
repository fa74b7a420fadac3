"""Rebuilds one agent's projections in a scratch store, with the code that builds the live ones."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple, Self

from mien_learning.consumers import update_projections
from mien_learning.maintenance.replay.projection_diff import PROJECTION_DIFFS
from mien_learning.online.evidence.choice_outcomes import OUTCOMES
from mien_learning.online.evidence.exclusions import EXCLUSIONS, StoredExclusion
from mien_learning.online.evidence.ingest import ingest
from mien_learning.online.evidence.judgements import RECEIPTS
from mien_learning.online.evidence.targets import REPLIES
from mien_shared.events.states import AgentState, ChoiceState, FeedbackState, InteractionState
from mien_shared.events.topics import (
    AGENT_UPDATED,
    CHOICE_RECORDED,
    FEEDBACK_CREATED,
    INTERACTION_RECORDED,
)
from mien_shared.infra.backend import scratch_store
from mien_shared.infra.bus.inbox import Inbox
from mien_shared.infra.store import Store, Transaction, Writer, fetch_pages


class Records(NamedTuple):
    agents: Sequence[AgentState]
    interactions: Sequence[InteractionState]
    feedback: Sequence[FeedbackState]
    choices: Sequence[ChoiceState]

    @classmethod
    def from_inbox(cls, inbox: Inbox) -> Self:
        return cls(
            inbox.states(AGENT_UPDATED),
            inbox.states(INTERACTION_RECORDED),
            inbox.states(FEEDBACK_CREATED),
            inbox.states(CHOICE_RECORDED),
        )

    async def filtered(self, reading: Transaction, *, taken_in: bool) -> "Records":
        """Returns the records that the store has ingested at their revision, or the rest."""
        replies = [(one.agent_id, one.interaction_id) for one in self.interactions]
        receipts = [(one.agent_id, one.id) for one in self.feedback]
        outcomes = [(one.agent_id, one.interaction_id, one.id) for one in self.choices]
        await reading.load(REPLIES, replies)
        await reading.load(RECEIPTS, receipts)
        await reading.load(OUTCOMES, outcomes)
        interactions, feedback, choices = [], [], []
        for interaction, key in zip(self.interactions, replies, strict=True):
            reply = await reading.get(REPLIES, *key)
            if bool(reply and reply.revision >= interaction.revision) == taken_in:
                interactions.append(interaction)
        for record, key in zip(self.feedback, receipts, strict=True):
            receipt = await reading.get(RECEIPTS, *key)
            if bool(receipt and receipt.revision >= record.revision) == taken_in:
                feedback.append(record)
        for choice, place in zip(self.choices, outcomes, strict=True):
            if bool(await reading.get(OUTCOMES, *place)) == taken_in:
                choices.append(choice)
        return Records(self.agents, interactions, feedback, choices)


class Rebuild:
    def __init__(self, writer: Writer, exclusions: list[StoredExclusion]) -> None:
        self.writer, self.exclusions = writer, exclusions

    @classmethod
    @asynccontextmanager
    async def open(cls, live: Writer, agent_id: str) -> AsyncIterator[Self]:
        async with scratch_store(
            [EXCLUSIONS, *(diff.collection for diff in PROJECTION_DIFFS)]
        ) as store:
            writer = Writer(store, live.clock, live.service)
            rebuild = cls(writer, await exclusions_from(live.store, agent_id))
            await writer.run(rebuild._copy_exclusions)
            yield rebuild

    async def apply(self, records: Records) -> None:
        await self.writer.run(partial(_rebuild, records))

    async def _copy_exclusions(self, transaction: Transaction) -> None:
        for exclusion in self.exclusions:
            transaction.put(EXCLUSIONS, exclusion)


async def exclusions_from(store: Store, agent_id: str) -> list[StoredExclusion]:
    pages = fetch_pages(store, EXCLUSIONS, "listed", ())
    return [
        StoredExclusion(user_id=one.user_id, agent_id=one.agent_id)
        async for page in pages
        for one in page
        if one.agent_id in (None, agent_id)
    ]


async def _rebuild(records: Records, transaction: Transaction) -> None:
    await update_projections(transaction, await ingest(transaction, *records))
