"""The routes that read an agent's policy history, and steer what it has learned."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path

from mien.models import Approval, Page, PolicyVersion, Rollback, VersionName
from mien_learning.online.evidence.agent_stats import agent_stats_for
from mien_learning.online.policies import history, steering
from mien_learning.online.policies.collections import VERSIONS
from mien_learning.online.policies.publisher import Publisher
from mien_learning.online.style import consumers
from mien_shared.infra.auth.callers import Right
from mien_shared.infra.lookups import CheckPins
from mien_shared.infra.store import Writer
from mien_shared.infra.store.collection import BY_KEY
from mien_shared.infra.web import AgentPath, Authenticated, JsonBody, Paged, api_router, takes
from mien_shared.validation import validated


def router(writer: Writer, check_pins: CheckPins) -> APIRouter:
    routes = api_router("/api/learning/agents/{agentId}", "learning")
    store = writer.store

    steer = partial(steering.steer, writer)

    @routes.get("/policies")
    async def list_policies(
        caller: Authenticated, agent_id: AgentPath, paging: Paged
    ) -> Page[PolicyVersion]:
        """Newest first, each with what changed and why."""
        caller.require(Right.READ)
        profile = (await agent_stats_for(store, caller, agent_id)).profile
        prefix = (agent_id, profile.generation if profile else 0)
        versions, cursor = await paging.read(store, VERSIONS, BY_KEY, *prefix, descending=True)
        return Page[PolicyVersion](items=list(versions), next_cursor=cursor)

    @routes.get("/policies/{version}")
    async def get_policy(
        caller: Authenticated, agent_id: AgentPath, version: Annotated[int, Path(ge=1)]
    ) -> PolicyVersion:
        caller.require(Right.READ)
        profile = (await agent_stats_for(store, caller, agent_id)).profile
        return await history.find(
            writer.reading(), agent_id, profile.generation if profile else 0, version
        )

    @routes.patch("/policies/{version}", openapi_extra=takes(VersionName))
    async def name_version(
        caller: Authenticated,
        agent_id: AgentPath,
        version: Annotated[int, Path(ge=1)],
        body: JsonBody,
    ) -> PolicyVersion:
        """A version that has been named is never thinned out."""
        caller.require(Right.STEER)
        name = validated(VersionName, body.value).name

        async def act(agent: Publisher) -> PolicyVersion:
            kept = await history.keep(
                agent.transaction, agent_id, agent.profile.generation, version
            )
            kept.name = name
            return kept

        return await steer(caller, agent_id, act)

    @routes.post("/rollback", openapi_extra=takes(Rollback))
    async def rollback(caller: Authenticated, agent_id: AgentPath, body: JsonBody) -> PolicyVersion:
        """Serves that version's best guess to everyone, as a new version, until it is resumed."""
        caller.require(Right.STEER)
        version = validated(Rollback, body.value).version
        return await steer(caller, agent_id, lambda agent: agent.roll_back(version, check_pins))

    @routes.post("/resume")
    async def resume(caller: Authenticated, agent_id: AgentPath) -> PolicyVersion:
        """Serves what has been learned again, after a rollback or a fallback."""
        caller.require(Right.STEER)
        return await steer(caller, agent_id, Publisher.resume)

    @routes.post("/approve", openapi_extra=takes(Approval))
    async def approve(caller: Authenticated, agent_id: AgentPath, body: JsonBody) -> PolicyVersion:
        """Makes a suggestion the best guess."""
        caller.require(Right.STEER)
        version = validated(Approval, body.value).version
        return await steer(caller, agent_id, lambda agent: agent.approve(version))

    @routes.delete("/tastes/{userId:path}", status_code=204)
    async def forget_taste(
        caller: Authenticated, agent_id: AgentPath, user_id: Annotated[str, Path(alias="userId")]
    ) -> None:
        """The user is a stranger again, to this agent. Their votes still count for it."""
        caller.require(Right.SERVE)
        await steer(
            caller,
            agent_id,
            lambda agent: consumers.forget_taste(agent.transaction, agent.ledger, user_id),
        )

    return routes
