"""Runs a caller's change to an agent's policy in a transaction, if they may reach the agent."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from mien_learning.online.evidence.agent_stats import agent_stats_for
from mien_learning.online.policies.publisher import Publisher
from mien_shared.infra.auth.callers import Caller, no_such_agent
from mien_shared.infra.store import Transaction, Writer

T = TypeVar("T")


async def steer(
    writer: Writer, caller: Caller, agent_id: str, act: Callable[[Publisher], Awaitable[T]]
) -> T:
    await agent_stats_for(writer.store, caller, agent_id)

    async def work(transaction: Transaction) -> T:
        publisher = await Publisher.of(transaction, agent_id)
        if (
            publisher is None
            or publisher.profile.deleted
            or not caller.reaches(agent_id, publisher.stats.owner_id)
        ):
            raise no_such_agent(agent_id)
        return await act(publisher)

    return await writer.run(work)
