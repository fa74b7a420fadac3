"""The records that travel as events."""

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
    id: AgentId
    generation: int = Field(default=1, ge=1)
    """Rises when the id is deleted and made again, so the new agent starts afresh."""
    epoch: int = Field(default=0, ge=0)
    """Rises when it is transferred or deleted, which ends the tokens issued until then."""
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
    def is_about(self) -> tuple[str, None]:
        return self.id, None


class InteractionState(Interaction, State):
    @property
    def subject(self) -> str:
        return f"{self.agent_id}/{self.interaction_id}"

    @property
    def partition_key(self) -> str:
        return self.agent_id

    @property
    def has_text_from(self) -> datetime | None:
        has_text = self.messages or self.reply or self.steps or self.items or self.completion
        return self.created_at if has_text and not self.redaction else None

    @property
    def is_erased(self) -> bool:
        """Whether it held the words of a user who has been erased."""
        return self.redaction in ("erasure", "quotation")

    def redacted(self) -> Self:
        """The ids of its parts stay, since ratings name them."""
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
    @property
    def subject(self) -> str:
        return f"{self.agent_id}/{self.interaction_id}/{self.id}"

    @property
    def partition_key(self) -> str:
        return self.agent_id


class FeedbackState(FeedbackRecord, State):
    """A withdrawn record is `deleted`. It keeps its target and rater, and loses its judgement."""

    visitor: Id | None = None
    """Stands in for `userId` where a token for an unnamed user sent the record."""
    worth: Signed | None = None
    """What its signal was worth to its agent when it came."""
    trust: float = Field(default=1.0, ge=0, le=2)
    """Multiplies its weight: a reviewer's or the judge's agreement with people, when it came."""
    is_derived: bool = False
    """Mien made it, from a follow-up or by its judge."""
    was_addition: bool = False
    """What `is_addition` was before it was withdrawn."""

    @property
    def is_addition(self) -> bool:
        """It has only words or tags, which it adds to its rater's current judgement."""
        return self.was_addition if self.deleted else self.value is None and self.signal is None

    @property
    def subject(self) -> str:
        return self.id

    @property
    def partition_key(self) -> str:
        return self.agent_id

    @property
    def rated_reply(self) -> str | None:
        """The reply that it judges as a whole, unless it is a signal."""
        return self.interaction_id if self.level == "reply" and not self.signal else None

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if self.level is None:
            raise ValueError("no target")
        return self


class PolicyState(Policy, State):
    @property
    def subject(self) -> str:
        return self.agent_id


class ScorerState(State):
    """The online scorer of one choice. Its revision is its version."""

    agent_id: AgentId
    name: Name
    generation: int = Field(ge=1)
    leads: bool
    """Whether it has been shown to be better than the fallback."""
    safetensors_base64: str | None
    """None once every vote that it was fitted to has been withdrawn."""

    @property
    def subject(self) -> str:
        return f"{self.agent_id}/{self.name}"


class TasteState(State):
    """What one user's own votes say, for one agent."""

    agent_id: AgentId
    user_id: Id
    generation: int = Field(ge=1)
    traits: dict[str, Taste] = Field(default_factory=dict)
    notes: dict[str, int] = Field(default_factory=dict)
    """For each trait, the user's tags that asked for more, less those that asked for less."""

    @property
    def subject(self) -> str:
        return f"{self.agent_id}/{self.user_id}"


class DeadLetter(State):
    """A record that a consumer could not use."""

    consumer: str
    topic: str
    position: str
    reason: str
    body_base64: str
    truncated: bool

    @property
    def subject(self) -> str:
        return f"{self.consumer}/{self.topic}/{self.position}"
