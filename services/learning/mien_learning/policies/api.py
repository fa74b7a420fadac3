"""The routes that read and steer an agent's policy history."""

from fastapi import APIRouter

from mien.models import Page, PolicyVersion, Rollback
from mien_learning.evidence.ledger import ledger_for
from mien_learning.policies.collections import VERSIONS
from mien_learning.policies.publisher import Publisher
from mien_shared.auth.callers import Right, no_such_agent
from mien_shared.store import Transaction, Writer
from mien_shared.store.collection import BY_KEY
from mien_shared.validation import validated
from mien_shared.web import AgentPath, Authenticated, JsonBody, Paged, api_router, takes


def router(writer: Writer) -> APIRouter:
    routes = api_router("/api/learning/agents/{agentId}", "learning")
    store = writer.store

    @routes.get("/policies")
    async def list_policies(
        caller: Authenticated, agent_id: AgentPath, paging: Paged
    ) -> Page[PolicyVersion]:
        """Newest first, each with what changed and why."""
        caller.require(Right.READ)
        profile = (await ledger_for(store, caller, agent_id)).profile
        prefix = (agent_id, profile.generation if profile else 0)
        versions, cursor = await paging.read(store, VERSIONS, BY_KEY, *prefix, descending=True)
        return Page[PolicyVersion](items=list(versions), next_cursor=cursor)

    @routes.post("/rollback", openapi_extra=takes(Rollback))
    async def rollback(caller: Authenticated, agent_id: AgentPath, body: JsonBody) -> PolicyVersion:
        """Serves that policy again as a new version, frozen until it is resumed."""
        caller.require(Right.STEER)
        version = validated(Rollback, body.value).version
        await ledger_for(store, caller, agent_id)

        async def work(transaction: Transaction) -> PolicyVersion:
            return await (await _publisher(transaction, agent_id)).roll_back(version)

        return await writer.run(work)

    @routes.post("/resume")
    async def resume(caller: Authenticated, agent_id: AgentPath) -> PolicyVersion:
        """Serves what has been learned, the feedback that came while frozen included."""
        caller.require(Right.STEER)
        await ledger_for(store, caller, agent_id)

        async def work(transaction: Transaction) -> PolicyVersion:
            return (await _publisher(transaction, agent_id)).resume()

        return await writer.run(work)

    return routes


async def _publisher(transaction: Transaction, agent_id: str) -> Publisher:
    publisher = await Publisher.of(transaction, agent_id)
    if publisher is None or publisher.profile.deleted:
        raise no_such_agent(agent_id)
    return publisher
