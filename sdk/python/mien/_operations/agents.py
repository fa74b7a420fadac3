"""Agents, their personas, and what they remember of users."""

from typing import Unpack

from mien import models
from mien._call import Call
from mien._fields import (
    AgentFields,
    EnrichmentFields,
    Paging,
)
from mien._operations._helpers import as_model, nothing, path_of
from mien.models import Page


def create_agent(id: str | None = None, **settings: Unpack[AgentFields]) -> Call[models.Agent]:
    """Create an agent. Mien makes an id if none is given."""
    return Call(
        "POST", "/api/agents", as_model(models.Agent), {"id": id, **settings}, repeatable=False
    )


def get_agent(agent_id: str) -> Call[models.Agent]:
    """An agent's settings, and the policy that it is serving."""
    return Call("GET", path_of("/api/agents/{}", agent_id), as_model(models.Agent))


def list_agents(*, q: str | None = None, **paging: Unpack[Paging]) -> Call[Page[models.Agent]]:
    """The agents that this key reaches, by id. `q` is sought in their ids and names."""
    return Call("GET", "/api/agents", as_model(Page[models.Agent]), query={"q": q, **paging})


def update_agent(agent_id: str, **changes: Unpack[AgentFields]) -> Call[models.Agent]:
    """Change the settings given. None restores a setting's default."""
    return Call("PATCH", path_of("/api/agents/{}", agent_id), as_model(models.Agent), changes)


def delete_agent(agent_id: str) -> Call[None]:
    """Stop serving an agent. Its feedback and interactions stay stored."""
    return Call("DELETE", path_of("/api/agents/{}", agent_id), nothing, repeatable=False)


def save_preference(agent_id: str, user_id: str, text: str) -> Call[models.Preference]:
    """Have the agent keep something in mind for one user, such as "answer in Spanish"."""
    path = path_of("/api/agents/{}/preferences", agent_id)
    return Call("POST", path, as_model(models.Preference), {"userId": user_id, "text": text})


def list_preferences(agent_id: str, user_id: str) -> Call[models.Memory]:
    """A user's standing preferences, and the taste that has been learned for them."""
    path = path_of("/api/agents/{}/preferences", agent_id)
    return Call("GET", path, as_model(models.Memory), query={"userId": user_id})


def delete_preference(agent_id: str, user_id: str, preference_id: str) -> Call[None]:
    """Delete a saved or implied preference."""
    path = path_of("/api/agents/{}/preferences/{}", agent_id, preference_id)
    return Call("DELETE", path, nothing, query={"userId": user_id}, repeatable=False)


def propose_enrichment(agent_id: str, hint: str | None = None) -> Call[models.Enrichment]:
    """Have a model propose missing traits, a backstory and sample dialogues."""
    path = path_of("/api/agents/{}/enrichment", agent_id)
    return Call(
        "POST", path, as_model(models.Enrichment), {"hint": hint}, repeatable=False, is_slow=True
    )


def get_enrichment(agent_id: str) -> Call[models.Enrichment]:
    """The proposal that is waiting."""
    return Call("GET", path_of("/api/agents/{}/enrichment", agent_id), as_model(models.Enrichment))


def edit_enrichment(agent_id: str, **changes: Unpack[EnrichmentFields]) -> Call[models.Enrichment]:
    """Change the proposal. None drops a part of it."""
    path = path_of("/api/agents/{}/enrichment", agent_id)
    return Call("PATCH", path, as_model(models.Enrichment), changes)


def accept_enrichment(agent_id: str) -> Call[models.Agent]:
    """Make the proposal part of the agent's settings."""
    path = path_of("/api/agents/{}/enrichment/accept", agent_id)
    return Call("POST", path, as_model(models.Agent), repeatable=False)


def discard_enrichment(agent_id: str) -> Call[None]:
    """Drop the proposal."""
    return Call("DELETE", path_of("/api/agents/{}/enrichment", agent_id), nothing, repeatable=False)


def feature_agent(agent_id: str, description: str | None = None) -> Call[models.FeaturedAgent]:
    """Offer one of the platform's own agents for adoption."""
    path = path_of("/api/featured/{}", agent_id)
    return Call("PUT", path, as_model(models.FeaturedAgent), {"description": description})


def unfeature_agent(agent_id: str) -> Call[None]:
    """Stop offering an agent. Copies stay with their owners."""
    return Call("DELETE", path_of("/api/featured/{}", agent_id), nothing, repeatable=False)


def list_featured(**paging: Unpack[Paging]) -> Call[Page[models.FeaturedAgent]]:
    """The agents that can be adopted."""
    return Call("GET", "/api/featured", as_model(Page[models.FeaturedAgent]), query=paging)


def adopt_agent(
    agent_id: str, *, id: str | None = None, name: str | None = None, owner_id: str | None = None
) -> Call[models.Agent]:
    """Copy a featured agent, with what it has learned and none of its users' data."""
    path, body = (
        path_of("/api/featured/{}/adopt", agent_id),
        {"id": id, "name": name, "ownerId": owner_id},
    )
    return Call("POST", path, as_model(models.Agent), body, repeatable=False)


def transfer_agent(agent_id: str, owner_id: str) -> Call[models.Ownership]:
    """Give an agent to an owner. From an owner it is an offer, which the same call accepts."""
    path = path_of("/api/agents/{}/transfer", agent_id)
    return Call("POST", path, as_model(models.Ownership), {"ownerId": owner_id})
