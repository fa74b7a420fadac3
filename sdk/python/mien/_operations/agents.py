"""Operations on agents, their personas, and what they remember about users."""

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
    """Create an agent. Mien generates an id if you give none."""
    return Call(
        "POST", "/api/agents", as_model(models.Agent), {"id": id, **settings}, repeatable=False
    )


def get_agent(agent_id: str) -> Call[models.Agent]:
    """Return an agent's settings, and the policy that it is serving."""
    return Call("GET", path_of("/api/agents/{}", agent_id), as_model(models.Agent))


def list_agents(*, q: str | None = None, **paging: Unpack[Paging]) -> Call[Page[models.Agent]]:
    """List the agents that this key can access, in order of id. `q` searches ids and names."""
    return Call("GET", "/api/agents", as_model(Page[models.Agent]), query={"q": q, **paging})


def update_agent(agent_id: str, **changes: Unpack[AgentFields]) -> Call[models.Agent]:
    """Change the given settings and keep the rest. Passing None restores a setting's default."""
    return Call("PATCH", path_of("/api/agents/{}", agent_id), as_model(models.Agent), changes)


def delete_agent(agent_id: str) -> Call[None]:
    """Stop serving an agent.

    Its feedback and interactions stay stored until you call `erase` or reuse its id.
    """
    return Call("DELETE", path_of("/api/agents/{}", agent_id), nothing, repeatable=False)


def save_preference(agent_id: str, user_id: str, text: str) -> Call[models.Preference]:
    """Save an instruction, such as "Answer in Spanish", that is added to one user's prompts."""
    path = path_of("/api/agents/{}/preferences", agent_id)
    return Call("POST", path, as_model(models.Preference), {"userId": user_id, "text": text})


def list_preferences(agent_id: str, user_id: str) -> Call[models.Memory]:
    """Return a user's saved and implied preferences, and the traits learned for that user."""
    path = path_of("/api/agents/{}/preferences", agent_id)
    return Call("GET", path, as_model(models.Memory), query={"userId": user_id})


def delete_preference(agent_id: str, user_id: str, preference_id: str) -> Call[None]:
    """Delete one of a user's preferences, whether it was saved or implied by their tags."""
    path = path_of("/api/agents/{}/preferences/{}", agent_id, preference_id)
    return Call("DELETE", path, nothing, query={"userId": user_id}, repeatable=False)


def propose_enrichment(agent_id: str, hint: str | None = None) -> Call[models.Enrichment]:
    """Ask a model to propose the traits, backstory and sample dialogues that a persona lacks.

    Nothing changes until you call `accept_enrichment`.
    """
    path = path_of("/api/agents/{}/enrichment", agent_id)
    return Call(
        "POST", path, as_model(models.Enrichment), {"hint": hint}, repeatable=False, is_slow=True
    )


def get_enrichment(agent_id: str) -> Call[models.Enrichment]:
    """Return the pending proposal from `propose_enrichment`."""
    return Call("GET", path_of("/api/agents/{}/enrichment", agent_id), as_model(models.Enrichment))


def edit_enrichment(agent_id: str, **changes: Unpack[EnrichmentFields]) -> Call[models.Enrichment]:
    """Edit the pending proposal. Passing None removes that part of it."""
    path = path_of("/api/agents/{}/enrichment", agent_id)
    return Call("PATCH", path, as_model(models.Enrichment), changes)


def accept_enrichment(agent_id: str) -> Call[models.Agent]:
    """Apply the pending proposal to the agent's settings."""
    path = path_of("/api/agents/{}/enrichment/accept", agent_id)
    return Call("POST", path, as_model(models.Agent), repeatable=False)


def discard_enrichment(agent_id: str) -> Call[None]:
    """Delete the pending proposal without applying it."""
    return Call("DELETE", path_of("/api/agents/{}/enrichment", agent_id), nothing, repeatable=False)


def feature_agent(agent_id: str, description: str | None = None) -> Call[models.FeaturedAgent]:
    """Offer an agent that has no owner for others to copy with `adopt_agent`."""
    path = path_of("/api/featured/{}", agent_id)
    return Call("PUT", path, as_model(models.FeaturedAgent), {"description": description})


def unfeature_agent(agent_id: str) -> Call[None]:
    """Stop offering an agent for adoption. Existing copies stay with their owners."""
    return Call("DELETE", path_of("/api/featured/{}", agent_id), nothing, repeatable=False)


def list_featured(**paging: Unpack[Paging]) -> Call[Page[models.FeaturedAgent]]:
    """List the agents that can be copied with `adopt_agent`."""
    return Call("GET", "/api/featured", as_model(Page[models.FeaturedAgent]), query=paging)


def adopt_agent(
    agent_id: str, *, id: str | None = None, name: str | None = None, owner_id: str | None = None
) -> Call[models.Agent]:
    """Copy a featured agent, with what it has learned but none of its users' data."""
    path, body = (
        path_of("/api/featured/{}/adopt", agent_id),
        {"id": id, "name": name, "ownerId": owner_id},
    )
    return Call("POST", path, as_model(models.Agent), body, repeatable=False)


def transfer_agent(agent_id: str, owner_id: str) -> Call[models.Ownership]:
    """Give an agent to another owner, with its transcripts and feedback.

    With an owner key this makes an offer, which the new owner accepts by making the same call.
    """
    path = path_of("/api/agents/{}/transfer", agent_id)
    return Call("POST", path, as_model(models.Ownership), {"ownerId": owner_id})
