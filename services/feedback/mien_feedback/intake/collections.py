"""What the feedback service stores."""

from datetime import datetime

from mien.models.base import Model, Time
from mien_shared.events.states import FeedbackState
from mien_shared.store import Collection


class StoredFeedback(FeedbackState):
    fingerprint: str
    """Of the content as it was sent. It outlives a withdrawal, to tell a retry from a clash."""
    stated_at: Time | None = None
    """The sender's `createdAt`, where that was in the future."""
    source_is_assumed: bool = False
    """The agent was unknown on arrival, so the user may yet turn out to be its owner."""

    @property
    def listed_at(self) -> datetime | None:
        return None if self.deleted else self.created_at

    @property
    def possible_owner(self) -> str | None:
        return self.user_id if self.source_is_assumed else None


class Ownership(Model):
    """Who owns an agent, by the newest `agent.updated`. Revision 0 has yet to see one."""

    agent_id: str
    revision: int = 0
    owner_id: str | None = None


FEEDBACK = Collection(
    "feedback_records",
    StoredFeedback,
    key=("id",),
    holds="records",
    indexes={"agent": ("agent_id", "listed_at"), "possible_owner": ("agent_id", "possible_owner")},
    agent_field="agent_id",
    user_field="user_id",
)
OWNERSHIP = Collection(
    "feedback_ownership",
    Ownership,
    key=("agent_id",),
    holds="projection",
    agent_field="agent_id",
    user_field="owner_id",
)
