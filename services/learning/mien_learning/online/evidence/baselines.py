"""What the learner fixed when it first saw an episode, so that it can later take out just that."""

from typing import Literal, NamedTuple

from pydantic import Field

from mien.models.base import Model

VoteKind = Literal["people", "signals"]


class Baseline(NamedTuple):
    """What was usual when a vote came. A vote teaches by how it and its traits differ from this."""

    reward: float
    precision: float
    features: list[float]


class Trial(NamedTuple):
    """One rater's one entry in the lift."""

    episode_id: str
    is_held_out: bool
    holdout_share: float
    baseline: float
    reward: float | None
    """None while the vote is withdrawn."""
    weight: float = 1.0


class EpisodeBaselines(Model):
    epoch: int | None = None
    baselines: dict[VoteKind, Baseline] = Field(default_factory=dict)
    trial: Trial | None = None
    """That of its anonymous voters, who have no lasting name to keep it under."""
