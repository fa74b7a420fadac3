"""Stores experiments, and each user's enrolment in one."""

from typing import Literal

from pydantic import Field

from mien.models import NewExperiment
from mien.models.base import Model, Time
from mien_learning.online.experiments.statistics import ExperimentStatistics, Participation
from mien_shared.infra.store import Collection
from mien_shared.maths.policy.policy import Branch


class StoredExperiment(Model):
    """An experiment's plan, state and running statistics."""

    agent_id: str
    id: str
    plan: NewExperiment
    branches: dict[str, Branch]
    started_at: Time
    state: Literal["running", "promoted", "stopped", "rolled_back"] = "running"
    stage: int = 0
    ended_at: Time | None = None
    outcome: str | None = None
    review_at: Time | None
    statistics: ExperimentStatistics = Field(default_factory=ExperimentStatistics, alias="tallies")


class Enrolment(Model):
    agent_id: str
    experiment_id: str
    unit: str
    participations: list[Participation] = Field(default_factory=list, alias="spells")
    """The user's first, and one more for each ramp stage at which they could leave the control."""

    @property
    def user_id(self) -> str | None:
        kind, _, id_ = self.unit.partition(":")
        return id_ if kind == "user" else None


EXPERIMENTS = Collection(
    "learning_experiments",
    StoredExperiment,
    key=("agent_id", "id"),
    holds="records",
    indexes={"time": ("agent_id", "started_at"), "review": ("review_at",)},
    agent_field="agent_id",
)
ENROLMENTS = Collection(
    "learning_enrolments",
    Enrolment,
    key=("agent_id", "experiment_id", "unit"),
    holds="records",
    agent_field="agent_id",
    user_field="user_id",
)
