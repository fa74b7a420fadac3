"""Policy history, and where each agent stands in it."""

from datetime import datetime

from pydantic import Field

from mien.models.base import Model
from mien_learning.evidence.ledger import Profile
from mien_shared.events.states import PolicyState
from mien_shared.store import Collection


class Track(Model):
    """The newest version, what it was made from, and whether another is owed."""

    agent_id: str
    policy: PolicyState
    profile: Profile
    lessons: int
    is_behind: bool = False
    rated_by_owner: list[str] = Field(default_factory=list)

    @property
    def behind_since(self) -> datetime | None:
        return self.policy.created_at if self.is_behind else None


TRACKS = Collection(
    "learning_tracks",
    Track,
    key=("agent_id",),
    holds="records",
    indexes={"behind": ("behind_since",)},
    agent_field="agent_id",
)
VERSIONS = Collection(
    "learning_versions",
    PolicyState,
    key=("agent_id", "generation", "version"),
    holds="records",
    agent_field="agent_id",
)
