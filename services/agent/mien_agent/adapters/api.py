"""The route that says whether an agent's adapters are on their servers."""

from fastapi import APIRouter

from mien.models import Hosting, Page
from mien_agent.adapters.deployments import DEPLOYMENTS
from mien_agent.profiles.collections import PROFILES, accessible_profile
from mien_shared.infra.auth.callers import Right
from mien_shared.infra.store import Store, fetch
from mien_shared.infra.store.collection import BY_KEY
from mien_shared.infra.web import AgentPath, Authenticated, Paged, api_router


def router(store: Store) -> APIRouter:
    routes = api_router("/api/agents/{agentId}/adapters", "training")

    @routes.get("")
    async def list_adapters(
        caller: Authenticated, agent_id: AgentPath, paging: Paged
    ) -> Page[Hosting]:
        """Those that its policy names, or lately did. One that is not loaded is not routed to."""
        caller.require(Right.READ)
        accessible_profile(caller, agent_id, await fetch(store, PROFILES, agent_id))
        rows, cursor = await paging.read(store, DEPLOYMENTS, BY_KEY, agent_id)
        return Page[Hosting](items=list(rows), next_cursor=cursor)

    return routes
