"""What learning has taken in, and what it has made of it."""

from typing import Literal

from pydantic import Field

from mien.models.agents import ActionPolicy, Exploration
from mien.models.base import Model, Time, Unit, Whole
from mien.models.feedback import Level, Source

Cause = Literal["created", "feedback", "settings", "rollback", "resume"]


class FeedbackCounts(Model):
    """People's current judgements. Judges and implicit signals are not counted."""

    total: int
    positive: int
    negative: int
    neutral: int
    average_score: float | None
    unmatched: int
    """Those whose interaction has not arrived. They count in the other figures too."""


class TraitChange(Model):
    trait: str
    before: float
    after: float


class PolicyVersion(Model):
    version: int = Field(ge=1, lt=2**63)
    created_at: Time
    cause: Cause
    reason: str
    changes: list[TraitChange]
    feedback_count: int = Field(ge=0)
    traits: dict[str, Unit]
    action_policy: ActionPolicy
    exploration: Exploration
    frozen: bool


class AgentSummary(Model):
    agent_id: str
    feedback: FeedbackCounts
    interactions: int
    decisions: int
    """The interactions that Mien shaped. Only their feedback can teach traits."""
    rated_episodes: int
    """The episodes that the policy has learned from."""
    policy: PolicyVersion | None
    """None until the agent has been created."""


class RewardPart(Model):
    level: Level
    source: Source
    count: int
    value: float
    weight: float


class Reward(Model):
    reward: float
    """From -1 to 1; 0 with a weight of 0 where nobody has judged."""
    weight: float
    parts: list[RewardPart]


class Rollback(Model):
    version: Whole


class Tier(Model):
    tier: int
    name: str
    state: Literal["learning", "waiting", "stopped", "off"]
    waits_for: str | None = None


class Lag(Model):
    consumer: str
    topic: str
    events: int


class Backlog(Model):
    unsent: int
    """Events that are stored and have yet to reach the bus."""
    lag: list[Lag] | None
    """Events on the bus that have yet to be consumed. None when the bus can't be reached."""
    dead_letters: int | None


class Status(Model):
    mode: Literal["embedded", "distributed"]
    tiers: list[Tier]
    backlog: Backlog
