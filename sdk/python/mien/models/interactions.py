"""One reply: the decision that shaped it, and the report of what was said."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from mien.models.base import AgentId, Id, Model, StatedTime, Time, Unit
from mien.models.pins import Assignment
from mien.models.providers import Route
from mien.models.steering import Occasion


def _check_role(message: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(message.get("role"), str):
        raise ValueError('needs a role, as in {"role": "user", "content": "Hello"}')
    return message


ChatMessage = Annotated[dict[str, Any], AfterValidator(_check_role)]
ChatMessages = Annotated[list[ChatMessage], Field(fail_fast=True)]
Ending = Literal["complete", "truncated", "cut", "failed", "abandoned", "pending"]
Redaction = Literal["retention", "erasure", "quotation"]
"""`quotation` is another user's interaction that quoted an erased user."""


class DecisionRequest(Model):
    user_id: Id | None = None
    conversation_id: Id | None = None
    """Replies in one conversation keep one personality. Without it, Mien starts a new one."""
    occasion: Occasion | None = None
    """Asks whether to speak at all: to a direct message, in a group, or in a new post."""


class Decision(Model):
    """How the agent should behave in its next reply."""

    interaction_id: str
    conversation_id: str
    episode_id: str
    policy_version: int
    should_respond: bool
    """Always true unless the request named an occasion."""
    traits: dict[str, float]
    system_prompt: str
    """The persona, untouched, and then `stylePrompt`."""
    style_prompt: str
    params: dict[str, Any]
    """Suggested sampling settings, named as OpenAI's API names them."""
    feedback_token: str
    """Lets a browser rate this conversation as this user, until it expires."""
    route: Route | None = None
    """The provider and model to call, where an experiment or its promotion names them."""
    variant: str | None = None
    """While an experiment runs, this user's side of it."""


class Step(Model):
    id: Id
    text: str | None = None


class Item(Model):
    id: Id
    text: str | None = None


class Transcript(Model):
    conversation_id: Id | None = None
    user_id: Id | None = None
    messages: ChatMessages | None = None
    reply: str | None = None
    steps: Annotated[list[Step], Field(fail_fast=True)] | None = None
    items: Annotated[list[Item], Field(fail_fast=True)] | None = None
    """What was shown. An empty list records that nothing was."""
    ending: Ending | None = None
    """Nothing is learned from a reply that is known not to be `complete`."""
    metadata: dict[str, Any] | None = None

    @property
    def is_spoiled(self) -> bool:
        return self.ending not in (None, "complete")


class Report(Transcript):
    """What was said. A second report with the same id adds to the first."""

    interaction_id: Id | None = None
    created_at: StatedTime | None = None


class Reported(Model):
    interaction_id: str


class Draw(Model):
    """The trait values that an episode was served, and how likely they were."""

    episode_id: Id
    started_at: Time
    generation: int = Field(ge=1)
    """Which life of the agent: it rises when an id is deleted and made again."""
    policy_version: int = Field(ge=0)
    arm: Id
    probability: Unit
    """The chance of these values, given the arm."""
    holdout_share: Unit = 0
    """The chance that this episode had of being in the holdout."""
    traits: dict[str, Unit] = Field(max_length=50)
    best_guess: dict[str, Unit] = Field(default_factory=dict, max_length=50)
    """Of the traits that were explored, and so served at another value."""
    assignment: Assignment | None = None


class Action(Model):
    """The answer to "should I speak now?", and the chance of a yes."""

    occasion: Occasion
    spoke: bool
    probability: Unit


class Completion(Model):
    """What the gateway saw of the call to a provider."""

    provider: str
    model: str
    finish_reason: str | None = None
    tool_calls: list[dict[str, Any]] = Field(default_factory=list)
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    error: str | None = None
    is_abridged: bool = False
    """Whether attachments, early messages or text were left out to fit a record."""


class Interaction(Transcript):
    interaction_id: Id
    agent_id: AgentId
    created_at: Time
    draw: Draw | None = None
    """None for a reply that was made elsewhere."""
    action: Action | None = None
    turn: int | None = None
    """Its place among its conversation's replies, from 1. Only decisions have one."""
    follows: Id | None = None
    """The reply that was decided before it in its conversation."""
    rule_set: int | None = None
    """The version of the rules that worded its traits."""
    completion: Completion | None = None
    choices: list[Id] | None = None
    """The ids of the choices that were made for it."""
    redaction: Redaction | None = None
    """Why its text is not kept. After an erasure, its user is not either."""
