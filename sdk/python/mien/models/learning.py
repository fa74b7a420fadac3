"""What learning has taken in, and what it has made of it."""

from datetime import date
from typing import Literal

from pydantic import Field

from mien.models.base import AgentId, Id, Model, Parameters, Time, Unit, Whole
from mien.models.feedback import Level, Source
from mien.models.pins import Pins
from mien.models.steering import ActionPolicy, Autonomy, Exploration
from mien.models.training import TrainingStatus

Cause = Literal[
    "created",
    "feedback",
    "settings",
    "rollback",
    "resume",
    "approval",
    "fallback",
    "recovery",
    "experiment",
    "promotion",
    "pins",
    "replay",
    "restore",
]


class Counts(Model):
    """People's current judgements. Judges and implicit signals are not counted."""

    total: int
    positive: int
    negative: int
    neutral: int
    average_score: float | None


class FeedbackCounts(Counts):
    unmatched: int
    """Those whose interaction has not arrived. They count in the other figures too."""


class TraitChange(Model):
    trait: str
    before: float
    after: float


class Suggestion(Model):
    """What an agent under `suggest` would serve, if its owner approved."""

    traits: dict[str, Unit]
    action_policy: ActionPolicy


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
    fallen_back: bool = False
    suggestion: Suggestion | None = None
    pins: Pins = Field(default_factory=Pins)
    name: str | None = None


class Lift(Model):
    """Satisfaction under learning, less that under the owner's settings. 0.1 is ten points."""

    estimate: float
    low: float
    high: float
    """With `low`, a 95% interval that holds however often it is looked at."""
    users: int
    holdout_users: int
    """These two count episodes where the measure is not ratings."""
    measure: str = "ratings"
    """Or `signals`, or the name of the agent's goal, whose rate then stands for satisfaction."""


class ActionRecord(Model):
    action: str
    """`reply`, or an occasion with what was decided, such as `group:spoke` or `post:silent`."""
    count: int
    feedback: Counts
    success_rate: float | None
    """The share of its judgements that are positive, leaving out neutral ones."""


class AgentSummary(Model):
    agent_id: str
    feedback: FeedbackCounts
    feedback_by_level: dict[Level, Counts]
    engagement: float | None
    """Judgements for each interaction."""
    actions: list[ActionRecord]
    interactions: int
    decisions: int
    """The interactions that Mien shaped. Only their feedback can teach traits."""
    choices: int
    derived_signals: int
    """The records that Mien has made itself, from follow-ups and by its judge."""
    rated_episodes: int
    """The episodes that the policy has learned from."""
    policy: PolicyVersion | None
    """None until the agent has been created."""
    autonomy: Autonomy | None
    tone: str | None
    """The best guess in a few words."""
    has_preference: bool = False
    """Whether learning has moved any trait from the owner's setting."""
    goal: str = "ratings"
    lift: Lift | None
    """None until both the holdout and the learned policy have ten raters, or ten episodes."""
    training: TrainingStatus | None
    """None while the agent has named no base model and has had no job."""


class Day(Model):
    day: date
    """In UTC."""
    interactions: int
    feedback: Counts
    engagement: float | None


class ConversationSummary(Model):
    conversation_id: str
    interactions: int
    feedback: Counts
    """Of the conversation and all that is in it."""
    engagement: float | None


class PartSummary(Model):
    level: Level
    id: str
    feedback: Counts
    reward: float
    """70% its own judgements, and 30% the reply's."""


class PastAction(Model):
    interaction_id: str
    created_at: Time
    action: str
    feedback: Counts


class Relationship(Model):
    user_id: str
    strength: float
    """From 0 to 1. It grows with replies and good ratings, and fades with time."""
    interactions: int
    last_seen_at: Time | None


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


class InteractionSummary(Reward):
    feedback: Counts
    """Of the reply with its steps and items."""
    steps: list[PartSummary]
    """The steps and items that have been judged."""
    is_spoiled: bool
    """A reply that was cut, failed or truncated has no weight, however it is judged."""


class Approval(Model):
    version: Whole | None = None
    """The version whose suggestion the owner saw. By default, the newest."""


class VersionName(Model):
    name: Id | None


class Exclusion(Parameters):
    user_id: Id
    agent_id: AgentId | None = None
    """Without it, the rater is excluded from every agent."""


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
    problems: list[str] = Field(default_factory=list)
    """What an operator must see to, such as a full disk or a stuck erasure."""
    tiers: list[Tier]
    backlog: Backlog
