"""Trained models, and what is known of each."""

from typing import Annotated, Any, Literal

from pydantic import Field

from mien.models.base import AgentId, Model, Name, Time, Whole
from mien.models.choices import Rank
from mien.models.datasets import Catalogued, Period
from mien.models.pins import FileFormat, Format, ModelFile


class TrainedOn(Model):
    name: str
    version: int
    hash: str
    first_at: Time | None = None
    last_at: Time | None = None


class Provenance(Model):
    choice: Name | None = None
    trained_at: Time | None = None
    dataset: TrainedOn | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    results: dict[str, Any] = Field(default_factory=dict)


class ModelVersion(Provenance, Catalogued):
    """It is also the `.metadata.json` beside the model's files."""

    kind: Literal["choice", "adapter", "reward"] = "choice"
    origin: Literal["trained", "imported"]
    files: list[ModelFile]
    preferred_format: FileFormat
    """What is served where a reference names no format."""


class ModelUpload(Provenance):
    name: Name
    agent_id: AgentId | None = None
    """Without it, every key may see the model and serve it."""
    files: dict[Format, str] = Field(min_length=1)
    """Each in base64."""
    checksums: dict[Format, str] = Field(default_factory=dict)
    preferred_format: Format | None = None


class ModelEdit(Model):
    label: Name | None = None
    preferred_format: Format | None = None


class FileCheck(Model):
    format: FileFormat
    is_sound: bool
    detail: str


class Verification(Model):
    name: str
    version: int
    is_sound: bool
    files: list[FileCheck]


class Discovery(Model):
    path: str
    model: str | None = None
    """As `name@version`."""
    error: str | None = None


class ChoiceTraining(Period):
    dataset: str | None = None
    """By default, one is built from the choice's logs."""
    name: Name | None = None
    """The model's. By default, made from the agent and the choice."""
    rank: Rank | None = None
    beta: float = Field(default=0.1, ge=0.001, le=10)
    """DPO's β: the larger, the nearer the policy stays to picking at random."""
    steps: Annotated[Whole, Field(ge=1, le=1000)] = 100
    preferred_format: Format = "safetensors"
    seed: Whole = 0
