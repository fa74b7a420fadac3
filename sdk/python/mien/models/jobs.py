"""Fine-tuning jobs, their gates, and scoring with a reward model."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Id, Model, Time
from mien.models.interactions import ChatMessage
from mien.models.registry import TrainedOn
from mien.models.training import Count, Method, Tuning

Verdict = Literal["passed", "failed", "too little evidence"]


class NewJob(Model):
    method: Method | Literal["all"]
    base_model: Id | None = None
    """By default the agent's, or else MIEN_BASE_MODEL."""
    epochs: float | None = Field(default=None, gt=0, le=100)
    max_steps: Annotated[Count, Field(le=1_000_000)] | None = None


class Progress(Model):
    phase: Literal["starting", "self-play", "training", "gates", "export"] = "starting"
    step: int = 0
    steps: int = 0
    losses: list[tuple[int, float]] = Field(default_factory=list)
    """By step, thinned to a few hundred."""
    hardware: str | None = None
    examples: int | None = None
    """Those that were trained on, after any that are too long were left out."""
    synthetic_pairs: int = 0


class Gate(Model):
    name: Literal["preferences", "win_rate", "soundness", "sycophancy", "must_pass"]
    verdict: Verdict
    detail: str


class Sample(Model):
    """One prompt, with the two models' replies side by side."""

    prompt: str
    candidate: str
    serving: str
    win: float | None = None
    """From 0, where the judge preferred the other, to 1, where it preferred the candidate."""


class GateReport(Model):
    verdict: Verdict
    against: str
    """What was being served."""
    judge: str | None
    gates: list[Gate]
    samples: list[Sample]


class Job(Model):
    id: str
    agent_id: str
    method: Method
    trigger: str
    state: Literal["waiting", "queued", "running", "finished", "failed", "cancelled"] = "waiting"
    """It waits for the agent's earlier jobs, and is queued for a trainer."""
    tuning: Tuning
    created_at: Time
    ended_at: Time | None = None
    dataset: TrainedOn | None = None
    progress: Progress = Field(default_factory=Progress)
    reason: str | None = None
    """Why it failed, or what is holding it up."""
    remarks: list[str] = Field(default_factory=list)
    """What went wrong and was got over: a restart, a smaller batch, a failed export."""
    model: str | None = None
    gates: GateReport | None = None
    release: str | None = None
    """What became of its model."""
    experiment_id: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.state in ("finished", "failed", "cancelled")


class Submitted(Model):
    jobs: list[Job]
    skipped: dict[str, str]
    """For each method of `all` that has no job, why."""


class Hosting(Model):
    """Whether an adapter's server has it."""

    model: str
    provider: str
    served_as: str
    is_loaded: bool = False
    detail: str = "Not tried yet"


class ScoreRequest(Model):
    agent_id: AgentId | None = None
    """Use this agent's newest reward model."""
    model: str | None = Field(default=None, max_length=300)
    """Or this one: `name`, `name@3` or `name@label`."""
    prompt: str | Annotated[list[ChatMessage], Field(min_length=1)]
    replies: list[str] = Field(min_length=1, max_length=64)

    @model_validator(mode="after")
    def _check_one_model(self) -> Self:
        if (self.agent_id is None) == (self.model is None):
            raise ValueError("model: give either it or `agentId`")
        return self


class Scores(Model):
    model: str
    scores: list[float]
    """One for each reply. Only their differences mean anything."""
    best: int
    """The place of the highest."""
