"""Every change to a profile. Each leaves as an `agent.updated` event."""

from typing import Any

from mien.ids import new_id
from mien.models import AgentSettings, NewAgent
from mien_agent.profiles.collections import PROFILES, reached
from mien_agent.profiles.merge_patch import patched
from mien_agent.rules.collections import claim_rules
from mien_shared.auth.callers import Caller, Right
from mien_shared.events.states import AgentState
from mien_shared.events.topics import AGENT_UPDATED
from mien_shared.problems import Problem
from mien_shared.store import Transaction


async def create(transaction: Transaction, new: NewAgent) -> AgentState:
    agent_id, now = new.id or new_id("agent"), transaction.now()
    earlier = await transaction.get(PROFILES, agent_id)
    if earlier and not earlier.deleted:
        raise Problem(409, f"id: the agent {agent_id} exists. PATCH it, or choose another id")
    profile = AgentState(
        **await _governed(transaction, new),
        id=agent_id,
        revision=earlier.revision + 1 if earlier else 1,
        generation=earlier.generation + 1 if earlier else 1,
        created_at=now,
        updated_at=now,
    )
    return _publish(transaction, profile)


async def update(transaction: Transaction, caller: Caller, agent_id: str, patch: Any) -> AgentState:
    profile = reached(caller, agent_id, await transaction.get(PROFILES, agent_id))
    settings = patched(agent_id, profile, patch)
    if not caller.may(Right.CREATE):
        if settings.owner_id != profile.owner_id:
            raise Problem(403, "ownerId: only an admin or a creating app can change it")
        if settings.archetype != profile.archetype:
            raise Problem(403, "archetype: only an admin or a creating app can change it")
    if _settings_of(settings) == _settings_of(profile):
        return profile
    return revise(transaction, profile, await _governed(transaction, settings))


async def delete(transaction: Transaction, caller: Caller, agent_id: str) -> None:
    profile = reached(caller, agent_id, await transaction.get(PROFILES, agent_id))
    revise(transaction, profile, await _governed(transaction, AgentSettings()) | {"deleted": True})


def _settings_of(agent: AgentSettings) -> dict[str, Any]:
    return {field: getattr(agent, field) for field in AgentSettings.model_fields}


async def _governed(transaction: Transaction, agent: AgentSettings) -> dict[str, Any]:
    bounds = (await claim_rules(transaction, agent.archetype)).bounds if agent.archetype else {}
    return _settings_of(agent) | {"platform_bounds": bounds}


def revise(transaction: Transaction, profile: AgentState, changes: dict[str, Any]) -> AgentState:
    stamp = {"revision": profile.revision + 1, "updated_at": transaction.now()}
    return _publish(transaction, profile.model_copy(update=changes | stamp))


def _publish(transaction: Transaction, profile: AgentState) -> AgentState:
    transaction.put(PROFILES, profile)
    transaction.emit(AGENT_UPDATED, profile)
    return profile
