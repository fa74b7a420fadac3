"""Models of the registry, which holds trained models and how each was made."""

from typing import Annotated, Any, Literal

from pydantic import Field

from mien.models.base import AgentId, Model, Name, Time, Whole
from mien.models.choices import Rank
from mien.models.datasets import Catalogued, Period
from mien.models.pins import FileFormat, Format, ModelFile


class TrainedOn(Model):
    """The version of the dataset that a model was trained on."""

    name: str
    version: int
    hash: str
    first_at: Time | None = None
    last_at: Time | None = None


class Provenance(Model):
    """When and how a model was trained, and its results."""

    choice: Name | None = None
    trained_at: Time | None = None
    dataset: TrainedOn | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    results: dict[str, Any] = Field(default_factory=dict)


class ModelVersion(Provenance, Catalogued):
    """One version of a registered model. The `.metadata.json` beside its files holds the same."""

    kind: Literal["choice", "adapter", "reward"] = "choice"
    origin: Literal["trained", "imported"]
    files: list[ModelFile]
    preferred_format: FileFormat
    """The format that is served when a reference to the model names none."""


class ModelUpload(Provenance):
    """The files of a choice model to register."""

    name: Name
    agent_id: AgentId | None = None
    """The agent that the model belongs to. Without it, every key may see the model and serve it."""
    files: dict[Format, str] = Field(min_length=1)
    """The content of each file in base64, by format."""
    checksums: dict[Format, str] = Field(default_factory=dict)
    preferred_format: Format | None = None


class ModelEdit(Model):
    """Changes to a model version's label or preferred format."""

    label: Name | None = None
    preferred_format: Format | None = None


class FileCheck(Model):
    """Whether one of a model's files exists, matches its checksum, and loads."""

    format: FileFormat
    is_sound: bool
    detail: str


class Verification(Model):
    """The result of checking each of a model's files."""

    name: str
    version: int
    is_sound: bool
    files: list[FileCheck]


class Discovery(Model):
    """What became of one file that was found in MIEN_MODELS_DIR."""

    path: str
    model: str | None = None
    """The model that it was registered as, in the form `name@version`."""
    error: str | None = None


class ChoiceTraining(Period):
    """A request to train a model on a choice's logs with DPO."""

    dataset: str | None = None
    """The dataset to train on. By default, one is built from the choice's logs."""
    name: Name | None = None
    """The new model's name. By default it is made from the agent and the choice."""
    rank: Rank | None = None
    beta: float = Field(default=0.1, ge=0.001, le=10)
    """DPO's β. The larger it is, the nearer the model stays to picking at random."""
    steps: Annotated[Whole, Field(ge=1, le=1000)] = 100
    preferred_format: Format = "safetensors"
    seed: Whole = 0
