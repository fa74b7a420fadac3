"""Models for having a model fill out a persona, and for adopting and transferring agents."""

from pydantic import Field

from mien.models.agents import SampleDialogues
from mien.models.base import AgentId, Id, Model, Time, Unit


class EnrichmentRequest(Model):
    """A request for a model to propose what an agent's persona lacks."""

    hint: str | None = Field(default=None, max_length=2000)
    """Anything that the model should know or avoid."""


class EnrichmentContent(Model):
    """The traits, backstory and sample dialogues that are proposed for a persona."""

    traits: dict[str, Unit] = Field(default_factory=dict)
    backstory: str = Field(default="", max_length=4000)
    sample_dialogues: SampleDialogues = Field(default_factory=list)


class Enrichment(EnrichmentContent):
    """A model's proposal for a persona. It changes nothing until it is accepted."""

    agent_id: AgentId
    model: str
    created_at: Time
    persona: str | None
    """What the persona would become: its current text, followed by the backstory."""


class Feature(Model):
    """A request to offer an agent for others to adopt."""

    description: str | None = Field(default=None, max_length=2000)


class FeaturedAgent(Feature):
    """An agent that owners may adopt, which gives them a copy of it."""

    id: AgentId
    name: str | None
    archetype: str | None
    persona: str | None
    traits: dict[str, float]
    """The trait values that the agent has learned."""


class Adoption(Model):
    """A request to copy a featured agent."""

    id: AgentId | None = None
    name: str | None = Field(default=None, max_length=200)
    owner_id: Id | None = None
    """The copy's owner. By default it is the owner of the key."""


class Transfer(Model):
    """A request to give an agent to another owner."""

    owner_id: Id


class Ownership(Model):
    """Who owns an agent, and any transfer that is pending."""

    agent_id: AgentId
    owner_id: Id | None
    offered_to: Id | None
    """The owner who has yet to accept the transfer."""
