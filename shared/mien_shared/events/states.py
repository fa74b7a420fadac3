"""The records that are published as events. Each event carries a record's whole state."""

from datetime import datetime
from typing import Any, Self

from pydantic import Field, model_validator

from mien.models import AgentSettings, ChoiceRecord, FeedbackRecord, Interaction, Item, Step
from mien.models.base import AgentId, Id, Name, Signed, Time
from mien_shared.events.envelope import State
from mien_shared.maths.policy.bounds import GovernedSettings
from mien_shared.maths.policy.policy import Policy
from mien_shared.maths.policy.tastes import Taste


class AgentState(AgentSettings, GovernedSettings, State):
    """An agent's settings, with the platform's bounds on them."""

    id: AgentId
    generation: int = Field(default=1, ge=1)
    """Rises when the id is deleted and reused, so that the new agent starts from nothing."""
    epoch: int = Field(default=0, ge=0)
    """Rises when the agent is transferred or deleted, which invalidates its earlier tokens."""
    created_at: Time
    updated_at: Time
    adopted_from: AgentId | None = None
    inherits_evidence: bool = False
    """Whether it starts from the evidence of the agent that it was adopted from."""
    offered_to: Id | None = None

    @property
    def subject(self) -> str:
        return self.id

    @property
    def agent_and_user(self) -> tuple[str, None]:
        return self.id, None


class InteractionState(Interaction, State):
    """One reply, with its decision and all that has been reported about it."""

    @property
    def subject(self) -> str:
        return f"{self.agent_id}/{self.interaction_id}"

    @property
    def partition_key(self) -> str:
        return self.agent_id

    @property
    def has_text_from(self) -> datetime | None:
        """When the interaction was created, or None if it has no text for retention to remove."""
        has_text = self.messages or self.reply or self.steps or self.items or self.completion
        return self.created_at if has_text and not self.redaction else None

    @property
    def is_erased(self) -> bool:
        """Whether it held the words of a user who has been erased."""
        return self.redaction in ("erasure", "quotation")

    def redacted(self) -> Self:
        """Returns a copy without the text. Step and item ids stay, since ratings refer to them."""
        changes: dict[str, Any] = {
            "messages": None,
            "reply": None,
            "steps": self.steps and [Step(id=step.id) for step in self.steps],
            "items": self.items and [Item(id=item.id) for item in self.items],
            "completion": self.completion
            and self.completion.model_copy(update={"tool_calls": [], "error": None}),
        }
        if self.is_erased:
            changes |= {"metadata": None, "choices": None}
        if self.redaction == "erasure":
            draw = self.draw and self.draw.model_copy(update={"assignment": None})
            changes |= {"user_id": None, "draw": draw}
        return self.model_copy(update=changes)


class ChoiceState(ChoiceRecord, State):
    """One choice among candidates, with the probability of each pick."""

    @property
    def subject(self) -> str:
        return f"{self.agent_id}/{self.interaction_id}/{self.id}"

    @property
    def partition_key(self) -> str:
        return self.agent_id


class FeedbackState(FeedbackRecord, State):
    """One feedback record.

    A withdrawn record is `deleted`: it keeps its target and rater, and loses its judgement.
    """

    visitor: Id | None = None
    """Identifies the rater when a token for an anonymous user sent the record."""
    worth: Signed | None = None
    """The value of its signal under the agent's weights when the record arrived."""
    trust: float = Field(default=1.0, ge=0, le=2)
    """A factor on its weight: how well the reviewer or judge agreed with people when it arrived."""
    is_derived: bool = False
    """Whether Mien made the record, from a follow-up message or by its LLM judge."""
    was_addition: bool = False
    """The value that `is_addition` had before the record was withdrawn."""

    @property
    def is_addition(self) -> bool:
        """Whether it has only text or tags, which it adds to its rater's current judgement."""
        return self.was_addition if self.deleted else self.value is None and self.signal is None

    @property
    def subject(self) -> str:
        return self.id

    @property
    def partition_key(self) -> str:
        return self.agent_id

    @property
    def rated_reply(self) -> str | None:
        """The id of the reply that it judges as a whole, or None for a signal or another target."""
        return self.interaction_id if self.level == "reply" and not self.signal else None

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if self.level is None:
            raise ValueError("no target")
        return self


class PolicyState(Policy, State):
    """One version of an agent's policy, with all that is needed to serve it."""

    @property
    def subject(self) -> str:
        return self.agent_id


class ScorerState(State):
    """The online scorer of one named choice. Its revision is its version."""

    agent_id: AgentId
    name: Name
    generation: int = Field(ge=1)
    leads: bool
    """Whether the scorer has been shown to be better than the app's fallback."""
    safetensors_base64: str | None
    """The weights, or None once every vote that they were fitted to has been withdrawn."""

    @property
    def subject(self) -> str:
        return f"{self.agent_id}/{self.name}"


class TasteState(State):
    """The evidence from one user's own votes about the traits that they like in one agent."""

    agent_id: AgentId
    user_id: Id
    generation: int = Field(ge=1)
    traits: dict[str, Taste] = Field(default_factory=dict)
    notes: dict[str, int] = Field(default_factory=dict)
    """For each trait, the user's tags that asked for more, minus those that asked for less."""

    @property
    def subject(self) -> str:
        return f"{self.agent_id}/{self.user_id}"


class DeadLetter(State):
    """A record that a consumer could not process, with the reason."""

    consumer: str
    topic: str
    position: str
    reason: str
    body_base64: str
    truncated: bool

    @property
    def subject(self) -> str:
        return f"{self.consumer}/{self.topic}/{self.position}"
