"""Models of offline evaluations and their results. Rewards run from -1 to 1."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Model, Name, Time, Whole
from mien.models.datasets import DatasetSplit, Period
from mien.models.experiments import Interval

ReportFormat = Literal["json", "text", "html"]
WindowLength = Literal["hour", "day", "week"]


class Logs(Period):
    """The logs to evaluate on.

    Name a dataset of choices, or an agent and one of its choices, or an agent alone for its
    episodes.
    """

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
    """A request to estimate from logs how a policy would have done."""

    policy: str = Field(max_length=300)
    """One of `logged`, `fallback`, `uniform`, `online`, a model, or for episodes `version:N`."""


class ComparisonQuery(Logs):
    """A request to compare two policies on the same logs, or the rewards of two agents."""

    a: str = Field(max_length=300)
    b: str = Field(max_length=300)
    """Each of `a` and `b` names a policy, or an agent's own rewards as `agent:ID`."""
    design: Literal["paired", "split"] = "paired"
    """`paired` uses every log for both. `split` divides users in half, as a live A/B test would."""
    seed: Whole = 0


class RewardsQuery(Period):
    """A request for the distribution and trend of an agent's rewards."""

    agent_id: AgentId
    choice: Name | None = None
    window: WindowLength | None = None
    """The period to average rewards over. By default, Mien picks one that suits the data."""


class OffPolicy(Model):
    """Estimates of the mean reward that a policy would have earned on logs made by another."""

    logs: int
    ips: float
    """The inverse propensity score estimate."""
    self_normalized: float | None
    doubly_robust: float | None
    low: float
    high: float
    """`low` and `high` are a 95% interval around the self-normalized estimate."""
    effective_sample_size: float
    mean_weight: float
    """The mean importance weight. It is near 1 if the logs cover all that the policy would do."""
    can_tell: bool
    """Whether the logs support an estimate. If not, `whyNot` gives the reason."""
    why_not: str | None


class ClassScore(Model):
    """How well a policy picks one candidate when that is the right answer."""

    label: str
    precision: float
    recall: float
    f1: float
    support: int


class Classification(Model):
    """How often a policy's first pick is the right answer."""

    examples: int
    """How many logs have a known right answer, from a correction or else from a liked pick."""
    accuracy: float
    classes: list[ClassScore]
    confusion: list[list[float]]
    """Has a row for each right answer and a column for each pick, in the order of `classes`."""


class PolicyEvaluation(Model):
    """How a policy would have done on some logs."""

    policy: str
    mean_reward: float | None
    """The doubly robust estimate, or None if the logs don't support one."""
    logged_reward: float
    off_policy: OffPolicy
    classification: Classification | None
    gain_over_fallback: Interval | None
    notes: list[str]


class Contestant(Model):
    """One of the two policies or agents in a comparison."""

    name: str
    mean_reward: float
    units: int


class Comparison(Model):
    """The result of a significance test between two policies or agents."""

    a: Contestant
    b: Contestant
    winner: str | None
    verdict: Literal["a", "b", "no difference", "can't tell"]
    test: Literal["paired", "welch"]
    difference: Interval | None
    """The mean reward of `b` minus that of `a`, with a 95% interval."""
    t: float | None
    p_value: float | None
    cohens_d: float | None
    recommendation: str
    notes: list[str]


class Bin(Model):
    """One bar of a histogram of rewards."""

    low: float
    high: float
    count: int


class RewardWindow(Model):
    """The mean reward in one hour, day or week."""

    start: Time
    count: int
    mean: float


class RewardReport(Model):
    """The distribution of an agent's rewards, and their trend over time."""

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
    """The change in reward from one window to the next, with a 95% interval."""
    trend: Literal["improving", "stable", "declining"]
    notes: list[str]
