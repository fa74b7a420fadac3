"""The things that feedback is about. A row exists from the first event that names it."""

from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field

from mien.models import Draw
from mien.models.base import Model, Time
from mien_learning.evidence.judgements import Kind
from mien_learning.evidence.rewards import Tallies, blend
from mien_shared.store import Collection

MOST_EPISODE_WEIGHT = 6.0
"""Many votes on one draw are far from as many independent trials of it."""
MOST_NAMED_RATERS = 8
MOST_EPISODES_CREDITED = 8
CROWD = "crowd"


class Target(Model):
    agent_id: str
    id: str
    replies: int = 0
    """The interactions seen in it. Until there is one, its feedback is unmatched."""
    tallies: Tallies = Field(default_factory=dict)
    people: int = 0
    """People's current judgements of it."""
    records_waiting: int = 0
    """Votes on a decision, to be counted as taken in once that decision arrives."""
    is_judged: bool = False


class Reply(Target):
    episode_id: str | None = None
    conversation_id: str | None = None


class Observation(NamedTuple):
    """What one rater made of one episode's draw."""

    rater: str
    reward: float
    weight: float


class Episode(Target):
    draw: Draw | None = None
    conversation_id: str | None = None
    opinions: dict[str, Tallies] = Field(default_factory=dict)
    """By rater, of the episode and all that is in it or around it."""
    tick: int = 0
    """When it last gained a vote, by its ledger's clock."""

    def opinion_of(self, rater: str) -> Tallies:
        """Raters past the first few share one. Names are never removed, so each stays put."""
        has_place = rater in self.opinions or len(self.opinions) < MOST_NAMED_RATERS
        return self.opinions.setdefault(rater if has_place else CROWD, {})

    def observations(self) -> list[Observation]:
        blended = [(rater, *blend(tallies)) for rater, tallies in self.opinions.items()]
        total = sum(weight for _, _, weight in blended)
        scale = MOST_EPISODE_WEIGHT / max(total, MOST_EPISODE_WEIGHT)
        return [Observation(who, reward, each * scale) for who, reward, each in blended if each]


class Conversation(Target):
    episodes: list[tuple[Time, str]] = Field(default_factory=list)
    """Its latest few, each with its start, oldest first."""
    judged_until: Time | None = None

    def add_episode(self, draw: Draw) -> None:
        started = sorted([*self.episodes, (draw.started_at, draw.episode_id)])
        self.episodes = started[-MOST_EPISODES_CREDITED:]

    def episodes_judged_at(self, moment: datetime) -> list[str]:
        """Those that the rater can have seen. A slow clock still credits the first."""
        begun = [episode for episode in self.episodes if episode[0] <= moment]
        return [episode_id for _, episode_id in begun or self.episodes[:1]]


_BY_AGENT: dict[str, Any] = {
    "key": ("agent_id", "id"),
    "holds": "projection",
    "agent_field": "agent_id",
}
REPLIES = Collection("learning_replies", Reply, **_BY_AGENT)
EPISODES = Collection("learning_episodes", Episode, **_BY_AGENT)
CONVERSATIONS = Collection("learning_conversations", Conversation, **_BY_AGENT)

TARGETS: dict[Kind, Collection[Any]] = {
    "reply": REPLIES,
    "episode": EPISODES,
    "conversation": CONVERSATIONS,
}
