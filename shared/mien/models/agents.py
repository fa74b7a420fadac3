"""An agent: the settings that its owner chose, and the policy that it has learned."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from mien.models.base import AgentId, Id, Model, Time, Unit

TRAITS = ("humor", "empathy", "formality", "verbosity", "directness", "curiosity")
DEFAULT_TRAIT_VALUE = 0.5


class Bounds(Model):
    """The range that a trait's served value never leaves."""

    min: Unit = 0.0
    max: Unit = 1.0

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) must not be above max ({self.max})")
        return self

    def clip(self, value: float) -> float:
        return min(self.max, max(self.min, value))


class ReplyFrequency(Model):
    direct: Unit = 1.0
    group: Unit = 0.4


class ActionPolicy(Model):
    """How often the agent speaks up."""

    reply_frequency: ReplyFrequency = Field(default_factory=ReplyFrequency)
    post_probability: Unit = 0.15


class Exploration(Model):
    epsilon: Unit
    """The least share of episodes, outside the holdout, that try other than the best guess."""


class AgentSettings(Model):
    """All that an owner sets. Learning never changes it."""

    name: str | None = Field(default=None, max_length=200)
    archetype: Id | None = None
    owner_id: Id | None = None
    persona: str | None = None
    traits: dict[str, Unit] = Field(default_factory=dict, validate_default=True)
    bounds: dict[str, Bounds] = Field(default_factory=dict)
    action_policy: ActionPolicy = Field(default_factory=ActionPolicy)
    metadata: dict[str, Any] | None = None

    @field_validator("traits")
    @classmethod
    def _fill_traits(cls, traits: dict[str, float]) -> dict[str, float]:
        return dict.fromkeys(TRAITS, DEFAULT_TRAIT_VALUE) | traits


class NewAgent(AgentSettings):
    """An agent to create. Every field is optional."""

    id: AgentId | None = None

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        defaulted = ("traits", "bounds", "actionPolicy", "action_policy")
        return {k: v for k, v in data.items() if v is not None or k not in defaulted}

    @model_validator(mode="after")
    def _check_trait_names(self) -> Self:
        for field, names in (("traits", self.traits), ("bounds", self.bounds)):
            for name in names:
                if name not in TRAITS:
                    raise ValueError(f"{field}.{name}: unknown trait; use {', '.join(TRAITS)}")
        return self


class BehaviorPolicy(Model):
    """What is being served. Version 0 is the owner's settings."""

    version: int
    feedback_count: int
    traits: dict[str, float]
    """The best guess. An episode may try values near it."""
    action_policy: ActionPolicy
    exploration: Exploration
    frozen: bool = False
    """True from a rollback until learning is resumed."""
    style_prompt: str
    """What the best guess compiles to."""


class Agent(AgentSettings):
    id: AgentId
    created_at: Time
    updated_at: Time
    behavior_policy: BehaviorPolicy
