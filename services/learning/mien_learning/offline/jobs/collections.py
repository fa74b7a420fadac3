"""Each agent's training desk, and its jobs."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from mien.models import Job, Method, TrainingSettings
from mien.models.base import Model, Time
from mien_shared.events.jobs import JobOrder, JobReport
from mien_shared.infra.store import Collection

Kind = Literal["pairs", "ups", "downs", "traces"]


class ExampleCount(Model):
    """One kind of example."""

    total: int = 0
    new: int = 0
    total_when_used: int = 0
    used_at: Time | None = None


class TrainingState(Model):
    """Whatever starts or ends one of an agent's jobs writes this, so two can't interleave."""

    agent_id: str
    generation: int = 0
    settings: TrainingSettings = Field(default_factory=TrainingSettings)
    stocks: dict[Kind, ExampleCount] = Field(default_factory=dict)
    is_stale: bool = False
    """Feedback has come since the last count."""
    rests_until: Time | None = None
    look_at: Time | None = None
    schedule_from: Time | None = None
    """When its last job was made, or else when training was turned on."""
    idle_because: str | None = None
    failed_job: str | None = None
    """Its last job, if that failed."""
    line: list[str] = Field(default_factory=list)
    """The jobs that have not ended. They run in turn."""
    candidate: str | None = None
    """The job whose adapter is next for a canary."""

    def stock(self, kind: Kind) -> ExampleCount:
        return self.stocks.setdefault(kind, ExampleCount())

    @property
    def id_while_on(self) -> str | None:
        return self.agent_id if self.settings.base_model else None

    @property
    def due_at(self) -> datetime | None:
        times = [self.look_at, self.rests_until if self.is_stale else None]
        return min(filter(None, times), default=None) if self.settings.base_model else None


class StoredJob(Job):
    generation: int
    due_at: Time | None = None
    """When it has a step to take."""
    agent_ids: list[str] = Field(default_factory=list)
    """Whose chats it is trained on."""
    version: int | None = None
    """The one reserved for its model."""
    order: JobOrder | None = None
    report: JobReport | None = None

    @property
    def tier(self) -> int:
        return tier_of(self.method)


def tier_of(method: Method) -> int:
    return 3 if method == "sft" else 2


TRAINING_STATES = Collection(
    "learning_desks",
    TrainingState,
    key=("agent_id",),
    holds="records",
    indexes={"due": ("due_at",), "on": ("id_while_on",)},
    agent_field="agent_id",
)
JOBS = Collection(
    "learning_jobs",
    StoredJob,
    key=("agent_id", "id"),
    holds="records",
    indexes={"time": ("agent_id", "generation"), "due": ("due_at",), "state": ("state", "tier")},
    agent_field="agent_id",
)
