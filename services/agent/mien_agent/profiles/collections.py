"""Profiles and served policies, and how a caller's right to one is settled."""

from mien_shared.events.states import AgentState, PolicyState
from mien_shared.infra.auth.callers import Caller, no_such_agent
from mien_shared.infra.store import Collection

# A deleted profile stays, emptied, so that its revisions go on rising if the id is used again.
PROFILES = Collection(
    "agent_profiles",
    AgentState,
    key=("id",),
    holds="records",
    indexes={"owner": ("owner_id",), "archetype": ("archetype",)},
    agent_field="id",
    user_field="owner_id",
)
POLICIES = Collection(
    "agent_policies", PolicyState, key=("agent_id",), holds="projection", agent_field="agent_id"
)


def accessible_profile(caller: Caller, agent_id: str, profile: AgentState | None) -> AgentState:
    """The profile, if it exists as far as this caller may know."""
    caller.require_scope(agent_id)
    if not profile or profile.deleted or not caller.reaches(agent_id, profile.owner_id):
        raise no_such_agent(agent_id)
    return profile


def current_policy(profile: AgentState, policy: PolicyState | None) -> PolicyState | None:
    """A policy that was learned for a deleted agent is not its namesake's."""
    return policy if policy and policy.generation == profile.generation else None
