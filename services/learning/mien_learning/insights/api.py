"""The routes that say what has been learned from."""

from typing import Annotated

from fastapi import APIRouter, Path

from mien.models import AgentSummary, Page, Reward, Status
from mien_learning.evidence.join import reward_for
from mien_learning.evidence.ledger import LEDGERS, ledger_for
from mien_learning.insights.status import status_of
from mien_learning.insights.summaries import summarize
from mien_shared.auth.callers import Right
from mien_shared.problems import Problem
from mien_shared.runtime import Runtime
from mien_shared.web import AgentPath, Authenticated, Paged, api_router


def router(runtime: Runtime) -> APIRouter:
    routes = api_router("/api/learning", "learning")
    store = runtime.store

    @routes.get("/status")
    async def status(caller: Authenticated) -> Status:
        """Each tier's state, what it waits for, and the events still on their way."""
        caller.require(Right.READ)
        return await status_of(runtime)

    @routes.get("/agents")
    async def list_summaries(caller: Authenticated, paging: Paged) -> Page[AgentSummary]:
        """The agents that this key reaches, by id."""
        caller.require(Right.READ)
        ledgers, cursor = await paging.read_agents(store, LEDGERS, caller)
        summaries = await summarize(store, [one for one in ledgers if not one.is_deleted])
        return Page(items=summaries, next_cursor=cursor)

    @routes.get("/agents/{agentId}")
    async def get_summary(caller: Authenticated, agent_id: AgentPath) -> AgentSummary:
        caller.require(Right.READ)
        (summary,) = await summarize(store, [await ledger_for(store, caller, agent_id)])
        return summary

    @routes.get("/agents/{agentId}/interactions/{interactionId:path}")
    async def get_reward(
        caller: Authenticated,
        agent_id: AgentPath,
        interaction_id: Annotated[str, Path(alias="interactionId")],
    ) -> Reward:
        caller.require(Right.READ)
        await ledger_for(store, caller, agent_id)
        if reward := await reward_for(store, agent_id, interaction_id):
            return reward
        raise Problem(404, f"interactionId: learning has not seen {interaction_id}, or not yet")

    return routes
