"""Questions about policies and rewards, and their answers. Rewards run from -1 to 1."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Model, Name, Time, Whole
from mien.models.datasets import DatasetSplit, Period
from mien.models.experiments import Interval

ReportFormat = Literal["json", "text", "html"]
WindowLength = Literal["hour", "day", "week"]


class Logs(Period):
    """A dataset of choices; an agent's logs of one choice; or with no choice, its episodes."""

    dataset: str | None = None
    split: DatasetSplit = "eval"
    agent_id: AgentId | None = None
    choice: Name | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.dataset and (self.agent_id or self.since or self.until):
            raise ValueError("dataset: has its own agent and dates, so give those only without it")
        return self


class PolicyQuery(Logs):
    policy: str = Field(max_length=300)
    """`logged`, `fallback`, `uniform`, `online`, a model, or for episodes `version:N`."""


class ComparisonQuery(Logs):
    a: str = Field(max_length=300)
    b: str = Field(max_length=300)
    """Two policies, or two agents' own rewards as `agent:ID`."""
    design: Literal["paired", "split"] = "paired"
    """`split` deals users into two halves, as a live A/B test would."""
    seed: Whole = 0


class RewardsQuery(Period):
    agent_id: AgentId
    choice: Name | None = None
    window: WindowLength | None = None
    """By default, one that suits the span."""


class OffPolicy(Model):
    """What a policy would have earned."""

    logs: int
    ips: float
    self_normalized: float | None
    doubly_robust: float | None
    low: float
    high: float
    """With `low`, a 95% interval around the self-normalized estimate."""
    effective_sample_size: float
    mean_weight: float
    """About 1, if the logs cover all that the policy would do."""
    can_tell: bool
    why_not: str | None


class ClassScore(Model):
    label: str
    precision: float
    recall: float
    f1: float
    support: int


class Classification(Model):
    examples: int
    """The logs whose right answer is known: corrected, or else liked."""
    accuracy: float
    classes: list[ClassScore]
    confusion: list[list[float]]
    """A row for each right answer and a column for each pick, in the order of `classes`."""


class PolicyEvaluation(Model):
    policy: str
    mean_reward: float | None
    """The doubly robust estimate. None where the logs can't tell."""
    logged_reward: float
    off_policy: OffPolicy
    classification: Classification | None
    gain_over_fallback: Interval | None
    notes: list[str]


class Contestant(Model):
    name: str
    mean_reward: float
    units: int


class Comparison(Model):
    a: Contestant
    b: Contestant
    winner: str | None
    verdict: Literal["a", "b", "no difference", "can't tell"]
    test: Literal["paired", "welch"]
    difference: Interval | None
    """`b` less `a`, with a 95% interval."""
    t: float | None
    p_value: float | None
    cohens_d: float | None
    recommendation: str
    notes: list[str]


class Bin(Model):
    low: float
    high: float
    count: int


class RewardWindow(Model):
    start: Time
    count: int
    mean: float


class RewardReport(Model):
    agent_id: str
    choice: str | None
    count: int
    mean: float
    median: float
    quartiles: tuple[float, float]
    histogram: list[Bin]
    window: WindowLength
    windows: list[RewardWindow]
    improvement: Interval | None
    """The change in reward for each window, with a 95% interval."""
    trend: Literal["improving", "stable", "declining"]
    notes: list[str]
