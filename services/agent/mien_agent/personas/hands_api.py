"""The routes that feature, adopt and transfer agents."""

from fastapi import APIRouter

from mien.models import Adoption, Agent, Feature, FeaturedAgent, Ownership, Page, Transfer
from mien_agent.personas import hands
from mien_agent.personas.hands import FEATURED, Featuring
from mien_agent.profiles.collections import PROFILES, reached
from mien_agent.profiles.reuse import run_creation
from mien_agent.profiles.showing import Showing
from mien_shared.auth.callers import Right
from mien_shared.problems import Problem
from mien_shared.store import Transaction, Writer, fetch, fetch_many
from mien_shared.validation import validated
from mien_shared.web import AgentPath, Authenticated, JsonBody, Paged, api_router, takes


def router(writer: Writer, showing: Showing) -> APIRouter:
    routes = api_router("/api", "personas")
    store = writer.store

    @routes.get("/featured")
    async def list_featured(caller: Authenticated, paging: Paged) -> Page[FeaturedAgent]:
        """The platform's agents that any owner may adopt, by id."""
        caller.require(Right.READ)
        rows, cursor = await paging.read(store, FEATURED)
        profiles = await fetch_many(store, PROFILES, [row.agent_id for row in rows])
        rows = [row for row in rows if row.holds_for(profiles[row.agent_id])]
        agents = await showing.many([profiles[row.agent_id] for row in rows])
        return Page(items=list(map(_as_featured, agents, rows)), next_cursor=cursor)

    @routes.put("/featured/{agentId}", openapi_extra=takes(Feature))
    async def feature_agent(
        caller: Authenticated, agent_id: AgentPath, body: JsonBody
    ) -> FeaturedAgent:
        """Every key can then read its persona and traits."""
        caller.require(Right.ADMINISTER)
        feature = validated(Feature, body.value)
        profile = reached(caller, agent_id, await fetch(store, PROFILES, agent_id))
        if profile.owner_id:
            raise Problem(409, "agentId: it has an owner. Only the platform's own can be featured")
        row = Featuring(**dict(feature), agent_id=agent_id, generation=profile.generation)
        await writer.run(lambda work: work.replace(FEATURED, row))
        return _as_featured(await showing.one(profile), row)

    @routes.delete("/featured/{agentId}", status_code=204)
    async def unfeature_agent(caller: Authenticated, agent_id: AgentPath) -> None:
        """Copies that were adopted stay with their owners."""
        caller.require(Right.ADMINISTER)

        async def remove(transaction: Transaction) -> None:
            if (row := await transaction.get(FEATURED, agent_id)) is None:
                raise hands.not_featured(agent_id)
            transaction.delete(FEATURED, row)

        await writer.run(remove)

    @routes.post("/featured/{agentId}/adopt", status_code=201, openapi_extra=takes(Adoption))
    async def adopt_agent(caller: Authenticated, agent_id: AgentPath, body: JsonBody) -> Agent:
        """A copy with what the agent has learned, and nothing about any of its users."""
        caller.require(Right.ADOPT)
        adoption = validated(Adoption, body.value)
        return await showing.one(
            await run_creation(writer, lambda work: hands.adopt(work, caller, agent_id, adoption))
        )

    @routes.post("/agents/{agentId}/transfer", openapi_extra=takes(Transfer))
    async def transfer_agent(
        caller: Authenticated, agent_id: AgentPath, body: JsonBody
    ) -> Ownership:
        """An owner's call is an offer, which the other accepts by making the same call."""
        caller.require(Right.ADOPT)
        owner_id = validated(Transfer, body.value).owner_id
        profile = await writer.run(lambda work: hands.transfer(work, caller, agent_id, owner_id))
        return Ownership(
            agent_id=agent_id, owner_id=profile.owner_id, offered_to=profile.offered_to
        )

    return routes


def _as_featured(agent: Agent, feature: Feature) -> FeaturedAgent:
    return FeaturedAgent(
        id=agent.id,
        name=agent.name,
        archetype=agent.archetype,
        persona=agent.persona,
        traits=agent.behavior_policy.traits,
        description=feature.description,
    )
