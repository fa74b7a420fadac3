"""An agent: the settings that its owner chose, and the policy that it has learned."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Id, Model, Name, Time
from mien.models.choices import ChoiceSettings
from mien.models.learning import Suggestion
from mien.models.listening import Listening
from mien.models.pins import Pins
from mien.models.providers import Routing
from mien.models.steering import TRAITS, ActionPolicy, Bounds, Exploration, Steering, TraitName
from mien.models.training import TrainingSettings


def _check_known(field: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(
                f"{field}.{name}: unknown trait; use {', '.join(known)}, or add it to customTraits"
            )


class SampleDialogue(Model):
    user: str = Field(min_length=1, max_length=2000)
    assistant: str = Field(min_length=1, max_length=4000)


MOST_SAMPLE_DIALOGUES = 20
SampleDialogues = Annotated[list[SampleDialogue], Field(max_length=MOST_SAMPLE_DIALOGUES)]


class AgentSettings(Listening, Steering):
    """All that an owner sets. Learning never changes it."""

    name: str | None = Field(default=None, max_length=200)
    archetype: Id | None = None
    owner_id: Id | None = None
    persona: str | None = None
    sample_dialogues: SampleDialogues = Field(default_factory=list)
    """Examples of its voice, kept as training data. They are not put in prompts."""
    routing: Routing = Field(default_factory=Routing)
    apply_params: bool = False
    """Whether the gateway sends the policy's sampling settings where the caller has not."""
    limit_length: bool = False
    """Whether the gateway sets `max_tokens` where the caller has not."""
    choices: dict[Name, ChoiceSettings] = Field(default_factory=dict, max_length=100)
    """By name, for the choices whose settings are not the usual ones."""
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    metadata: dict[str, Any] | None = None


class NewAgent(AgentSettings):
    """An agent to create. Every field is optional."""

    id: AgentId | None = None

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = {each for name, field in cls.model_fields.items() for each in (name, field.alias)}
        return {
            name: value for name, value in data.items() if value is not None or name not in known
        }

    @model_validator(mode="after")
    def _check_trait_names(self) -> Self:
        if built_in := self.custom_traits.keys() & TRAITS:
            raise ValueError(f"customTraits.{min(built_in)}: a built-in trait has this name")
        known = (*TRAITS, *self.custom_traits)
        _check_known("traits", self.traits, known)
        _check_known("bounds", self.bounds, known)
        _check_known("lockedTraits", self.locked_traits, known)
        for index, route in enumerate(self.routing.by_traits):
            _check_known(f"routing.byTraits.{index}.when", route.when, known)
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
    fallen_back: bool = False
    """True while learning is held to a small share, because it was shown to hurt."""
    suggestion: Suggestion | None = None
    pins: Pins = Field(default_factory=Pins)
    experiment_id: str | None = None
    """The experiment that is running, if one is."""
    style_prompt: str
    """What the best guess compiles to."""


class Agent(AgentSettings):
    id: AgentId
    created_at: Time
    updated_at: Time
    platform_bounds: dict[str, Bounds]
    """Its archetype's rules, which outrank the owner's settings and bounds."""
    adopted_from: AgentId | None = None
    offered_to: Id | None = None
    behavior_policy: BehaviorPolicy


class NewArchetypeRules(Model):
    bounds: dict[TraitName, Bounds] = Field(max_length=len(TRAITS))

    @model_validator(mode="after")
    def _check_trait_names(self) -> Self:
        if unknown := self.bounds.keys() - TRAITS:
            raise ValueError(f"bounds.{min(unknown)}: unknown trait; use {', '.join(TRAITS)}")
        return self


class ArchetypeRules(Model):
    """The platform's bounds for every agent of an archetype."""

    archetype: Id
    bounds: dict[str, Bounds]
