"""A policy version, with all that is needed to serve it."""

from pydantic import Field

from mien.models import PolicyVersion
from mien.models.base import AgentId, Id, Model
from mien_shared.policy.thompson import Belief

HOLDOUT = "holdout"
LEARNED = "learned"
FIRST_EPSILON = 0.1


class Arm(Model):
    """A share of episodes, and the distribution of the traits that they are served."""

    name: Id
    share: float = Field(gt=0, le=1)
    beliefs: dict[str, Belief] | None = None
    """None serves the owner's settings."""
    spread: float = Field(default=1.0, ge=0.01, le=10)


class Policy(PolicyVersion):
    agent_id: AgentId
    generation: int = Field(ge=1)
    arms: list[Arm] = Field(min_length=1)
    episodes_since: int = 0
    """Episodes drawn from a version before this one are over."""
    conversations_since: dict[str, int] = Field(default_factory=dict)
    """The same, for each of the few conversations that the owner rated last."""

    def ends_episode(self, conversation_id: str, drawn_from_version: int) -> bool:
        since = max(self.episodes_since, self.conversations_since.get(conversation_id, 0))
        return drawn_from_version < since
