"""Supplies the agent service's records to a replay, and renumbers them after a restore."""

from collections.abc import AsyncIterator
from functools import partial

from mien_agent.choices.collections import CHOICES
from mien_agent.interactions.collections import INTERACTIONS
from mien_agent.profiles.collections import PROFILES
from mien_shared.events.envelope import Message
from mien_shared.events.states import AgentState
from mien_shared.events.topics import AGENT_UPDATED, CHOICE_RECORDED, INTERACTION_RECORDED
from mien_shared.infra.runtime import Archive
from mien_shared.infra.store import Transaction, Writer, fetch, fetch_pages
from mien_shared.infra.store.collection import BY_KEY
from mien_shared.infra.store.reads import first_parts


def archive_of(writer: Writer) -> Archive:
    store, stamp = writer.store, writer.stamp

    async def records_of(agent_id: str) -> AsyncIterator[list[Message]]:
        if profile := await fetch(store, PROFILES, agent_id):
            yield stamp(AGENT_UPDATED, [profile])
        async for interactions in fetch_pages(store, INTERACTIONS, "time", (agent_id,)):
            yield stamp(INTERACTION_RECORDED, interactions)
        async for choices in fetch_pages(store, CHOICES, "time", (agent_id,)):
            yield stamp(CHOICE_RECORDED, choices)

    return Archive(partial(first_parts, store, PROFILES, BY_KEY), records_of)


async def advance_revisions(writer: Writer, by: int) -> None:
    """Raises every profile's revision past any that was published since the backup was made."""

    async def work(seen: list[AgentState], transaction: Transaction) -> None:
        for profile in await transaction.refresh(PROFILES, seen):
            profile.revision += by
            transaction.put(PROFILES, profile)
            transaction.emit(AGENT_UPDATED, profile)

    async for page in fetch_pages(writer.store, PROFILES, BY_KEY, ()):
        await writer.run(partial(work, page))
