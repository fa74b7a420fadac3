"""An episode: the run of replies in a conversation that share one draw."""

from datetime import datetime, timedelta

from mien.models import Draw
from mien.models.base import Model, Time
from mien_shared.events.states import AgentState, PolicyState
from mien_shared.policy.draws import within
from mien_shared.store import Collection

LONGEST_SILENCE = timedelta(minutes=30)
MOST_REPLIES = 50


class Episode(Model):
    """A conversation's latest."""

    agent_id: str
    conversation_id: str
    draw: Draw
    replies: int = 0
    last_reply_at: Time

    def goes_on(self, profile: AgentState, policy: PolicyState | None, now: datetime) -> bool:
        draw = self.draw
        return (
            self.replies < MOST_REPLIES
            and now - self.last_reply_at < LONGEST_SILENCE
            and draw.generation == profile.generation
            and not (policy and policy.ends_episode(self.conversation_id, draw.policy_version))
            # Drawing again, rather than clipping, keeps the logged draw true to what was served.
            and within(profile.bounds, draw.traits) == draw.traits
        )


EPISODES = Collection(
    "agent_episodes",
    Episode,
    key=("agent_id", "conversation_id"),
    holds="plumbing",
    agent_field="agent_id",
)
