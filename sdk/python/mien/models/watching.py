"""Watching an agent learn: activity over time, and what became of one record."""

from typing import Literal

from mien.models.base import Model, Time, Unit
from mien.models.learning import Cause, Reward
from mien.models.steering import Bounds
from mien.models.training import TrainingStatus

Span = Literal["hour", "days", "month"]
"""The last 60 minutes, 48 hours or 30 days."""


class Satisfaction(Model):
    episodes: int
    mean: float | None
    """Their rewards, from 0 to 1."""


class Moment(Model):
    """A minute, an hour or a day. Its feedback is people's current judgements."""

    start: Time
    positive: int
    negative: int
    neutral: int
    versions: int
    learned: Satisfaction
    """Of the rated episodes that began in it, outside the holdout."""
    holdout: Satisfaction


class Activity(Model):
    span: Span
    moments: list[Moment]
    """Oldest first. The last is still going on."""


class Update(Model):
    agent_id: str
    version: int
    cause: Cause
    reason: str
    created_at: Time


class AgentTraining(TrainingStatus):
    agent_id: str


class Overview(Activity):
    """Of all the agents that a key reaches."""

    agents: int
    updates: list[Update]
    """The newest version of each of the few agents that changed last."""
    training: list[AgentTraining]
    """Of the first few that have training on."""


class TraitEstimate(Model):
    value: float
    """The best guess, as served."""
    low: float | None
    high: float | None
    """With `low`, where the best value lies four times in five. None while it is not learning."""


class TraitPoint(Model):
    version: int
    created_at: Time
    traits: dict[str, TraitEstimate]


class TraitHistory(Model):
    points: list[TraitPoint]
    """Oldest first, from about a hundred versions that are evenly spread."""
    bounds: dict[str, Bounds]
    """As they are now, with the platform's rules and any locks."""


class Fate(Model):
    """What learning made of one feedback record."""

    state: Literal["counted", "unmatched", "replaced", "withdrawn", "excluded"]
    detail: str
    replaced_by: str | None = None
    teaches_traits: bool = False
    weight: float = 0
    """Its own part of the reward's weight."""
    reward: Reward | None = None
    """Of the reply, episode or conversation that it judges, from all of that one's feedback."""
    version: int | None = None
    """The first that was made after it was taken in, among those that are still kept."""


class PreviewRequest(Model):
    traits: dict[str, Unit]
    """Those that are left out keep the owner's settings."""


class Preview(Model):
    system_prompt: str
    style_prompt: str
    params: dict[str, float]
