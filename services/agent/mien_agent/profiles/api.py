"""The routes that create, read, change and delete agents."""

from fastapi import APIRouter

from mien.models import Agent, AgentSettings, BehaviorPolicy, NewAgent, Page
from mien_agent.compiler.compile import compile_behavior
from mien_agent.compiler.rules import RuleSet
from mien_agent.profiles import records
from mien_agent.profiles.collections import POLICIES, PROFILES, in_force, reached
from mien_shared.auth.callers import Right
from mien_shared.events.states import AgentState, PolicyState
from mien_shared.policy.serving import Server
from mien_shared.store import Writer, fetch, fetch_many
from mien_shared.validation import validated
from mien_shared.web import AgentPath, Authenticated, JsonBody, Paged, api_router, takes


def router(writer: Writer, rules: RuleSet) -> APIRouter:
    routes = api_router("/api/agents", "agents")
    store = writer.store

    async def shown(profile: AgentState) -> Agent:
        return _as_agent(profile, await fetch(store, POLICIES, profile.id), rules)

    @routes.post("", status_code=201, openapi_extra=takes(NewAgent))
    async def create_agent(caller: Authenticated, body: JsonBody) -> Agent:
        caller.require(Right.CREATE)
        new = validated(NewAgent, body.value)
        profile = await writer.run(lambda transaction: records.create(transaction, new))
        return _as_agent(profile, None, rules)

    @routes.get("")
    async def list_agents(caller: Authenticated, paging: Paged) -> Page[Agent]:
        """The agents that this key reaches, by id."""
        caller.require(Right.READ)
        profiles, cursor = await paging.read_agents(store, PROFILES, caller)
        policies = await fetch_many(store, POLICIES, [profile.id for profile in profiles])
        agents = [
            _as_agent(one, policies.get(one.id), rules) for one in profiles if not one.deleted
        ]
        return Page(items=agents, next_cursor=cursor)

    @routes.get("/{agentId}")
    async def get_agent(caller: Authenticated, agent_id: AgentPath) -> Agent:
        """Once this shows a policy version, new episodes use it."""
        caller.require(Right.READ)
        return await shown(reached(caller, agent_id, await fetch(store, PROFILES, agent_id)))

    @routes.patch("/{agentId}", openapi_extra=takes(AgentSettings, "application/merge-patch+json"))
    async def update_agent(caller: Authenticated, agent_id: AgentPath, body: JsonBody) -> Agent:
        """JSON Merge Patch: null restores a default. New bounds hold from the next reply."""
        caller.require(Right.STEER)
        return await shown(
            await writer.run(lambda work: records.update(work, caller, agent_id, body.value))
        )

    @routes.delete("/{agentId}", status_code=204)
    async def delete_agent(caller: Authenticated, agent_id: AgentPath) -> None:
        """Stops serving the agent. Its feedback and interactions stay stored."""
        caller.require(Right.ADMINISTER)
        await writer.run(lambda transaction: records.delete(transaction, caller, agent_id))

    return routes


def _as_agent(profile: AgentState, newest: PolicyState | None, rules: RuleSet) -> Agent:
    policy = in_force(profile, newest)
    arm = Server(profile, policy).main
    behavior = BehaviorPolicy(
        version=policy.version if policy else 0,
        feedback_count=policy.feedback_count if policy else 0,
        traits=arm.best,
        action_policy=arm.actions,
        exploration=policy.exploration if policy else profile.exploration.after(0),
        fallen_back=bool(policy and policy.fallen_back),
        suggestion=policy.suggestion if policy else None,
        frozen=bool(policy and policy.frozen),
        style_prompt=compile_behavior(rules, arm.best, profile.custom_traits).style_prompt,
    )
    return Agent.model_validate(dict(profile, behavior_policy=behavior), extra="ignore")
