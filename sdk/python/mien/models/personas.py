"""Filling out a persona, and passing agents from the platform to owners and between them."""

from pydantic import Field

from mien.models.agents import SampleDialogues
from mien.models.base import AgentId, Id, Model, Time, Unit


class EnrichmentRequest(Model):
    hint: str | None = Field(default=None, max_length=2000)
    """Anything that the model should know or avoid."""


class EnrichmentContent(Model):
    traits: dict[str, Unit] = Field(default_factory=dict)
    backstory: str = Field(default="", max_length=4000)
    sample_dialogues: SampleDialogues = Field(default_factory=list)


class Enrichment(EnrichmentContent):
    """A proposal. It changes nothing until it is accepted."""

    agent_id: AgentId
    model: str
    created_at: Time
    persona: str | None
    """What the persona would become: as it is, and then the backstory."""


class Feature(Model):
    description: str | None = Field(default=None, max_length=2000)


class FeaturedAgent(Feature):
    id: AgentId
    name: str | None
    archetype: str | None
    persona: str | None
    traits: dict[str, float]
    """As it has learned them."""


class Adoption(Model):
    id: AgentId | None = None
    name: str | None = Field(default=None, max_length=200)
    owner_id: Id | None = None
    """By default, the key's."""


class Transfer(Model):
    owner_id: Id


class Ownership(Model):
    agent_id: AgentId
    owner_id: Id | None
    offered_to: Id | None
    """Who has yet to accept it."""
