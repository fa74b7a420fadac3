"""A policy version, with all that is needed to serve it."""

from pydantic import Field

from mien.models import ActionPolicy, PolicyVersion
from mien.models.base import AgentId, Id, Model, Unit
from mien_shared.policy.thompson import Belief

HOLDOUT = "holdout"
LEARNED = "learned"


class Arm(Model):
    """A share of episodes, and the distribution of the traits that they are served."""

    name: Id
    share: float = Field(gt=0, le=1)
    traits: dict[str, Unit] | None = None
    """Its best guess. None serves the owner's settings."""
    action_policy: ActionPolicy | None = None
    beliefs: dict[str, Belief] = Field(default_factory=dict)
    """What it explores by."""
    spread: float = Field(default=1.0, ge=0.01, le=10)
    reach: Unit | None = None
    """How far from its best guess it may explore."""
    is_personal: bool = False
    """Whether a user's own taste applies."""


class Policy(PolicyVersion):
    agent_id: AgentId
    generation: int = Field(ge=1)
    arms: list[Arm] = Field(min_length=1)
    past_day: dict[str, tuple[Unit, Unit]] = Field(default_factory=dict)
    """Each trait's lowest and highest best guess, which a daily limit is measured from."""
    episodes_since: int = 0
    """Episodes drawn from a version before this one are over."""
    conversations_since: dict[str, int] = Field(default_factory=dict)
    """The same, for each of the few conversations that the owner rated last."""

    def ends_episode(self, conversation_id: str, drawn_from_version: int) -> bool:
        since = max(self.episodes_since, self.conversations_since.get(conversation_id, 0))
        return drawn_from_version < since
