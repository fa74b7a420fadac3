"""Operations on datasets, the model registry, and offline evaluation."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar, Unpack

from mien import models
from mien._call import Call
from mien._fields import DatasetFields, LogFields, ModelFields, Paging, PeriodFields
from mien._operations._helpers import as_model, nothing, path_of
from mien.models import Page
from mien.models.base import Model

M = TypeVar("M", bound=Model)

_DATASETS, _MODELS = "/api/learning/datasets", "/api/learning/models"
_EVALUATIONS = "/api/learning/evaluations/{}"


def create_dataset(
    kind: models.DatasetKind, **recipe: Unpack[DatasetFields]
) -> Call[models.Dataset]:
    """Build a dataset from feedback. If nothing has changed, its latest version is returned."""
    return Call("POST", _DATASETS, as_model(models.Dataset), {"kind": kind, **recipe}, is_slow=True)


def list_datasets(**paging: Unpack[Paging]) -> Call[Page[models.Dataset]]:
    """List every dataset version that this key can access, in order of name."""
    return Call("GET", _DATASETS, as_model(Page[models.Dataset]), query=paging)


def get_dataset(dataset: str) -> Call[models.Dataset]:
    """Return a dataset's details. Pass `name` for its latest version, or `name@3`."""
    return Call("GET", path_of(_DATASETS + "/{}", dataset), as_model(models.Dataset))


def download_dataset(dataset: str, split: models.DatasetSplit = "all") -> Call[bytes]:
    """Return a dataset's examples as JSON Lines."""
    return Call("GET", path_of(_DATASETS + "/{}/examples", dataset), bytes, query={"split": split})


def delete_dataset(dataset: str) -> Call[None]:
    """Delete one version of a dataset, with its files."""
    return Call("DELETE", path_of(_DATASETS + "/{}", dataset), nothing, repeatable=False)


def list_models(**paging: Unpack[Paging]) -> Call[Page[models.ModelVersion]]:
    """List every registered model version that this key can access, in order of name."""
    return Call("GET", _MODELS, as_model(Page[models.ModelVersion]), query=paging)


def get_model(model: str) -> Call[models.ModelVersion]:
    """Return a model's details. Pass `name` for its latest version, `name@3` or `name@label`."""
    return Call("GET", path_of(_MODELS + "/{}", model), as_model(models.ModelVersion))


def update_model(model: str, **changes: Unpack[ModelFields]) -> Call[models.ModelVersion]:
    """Label a model version, or change the file format that it is served from."""
    return Call("PATCH", path_of(_MODELS + "/{}", model), as_model(models.ModelVersion), changes)


def verify_model(model: str) -> Call[models.Verification]:
    """Check that each of a model's files exists, matches its checksum, and loads."""
    return Call("POST", path_of(_MODELS + "/{}/verify", model), as_model(models.Verification))


def download_model(model: str) -> Call[bytes]:
    """Return a model's file in its preferred format, or in a named one as in `name@3:onnx`."""
    return Call("GET", path_of(_MODELS + "/{}/file", model), bytes)


def import_model(upload: models.ModelUpload | Mapping[str, Any]) -> Call[models.ModelVersion]:
    """Register a model's files. Importing the same files again returns the existing version."""
    return Call("POST", _MODELS, as_model(models.ModelVersion), upload)


def discover_models() -> Call[Page[models.Discovery]]:
    """Import the models in the server's MIEN_MODELS_DIR, and report what became of each file."""
    return Call("POST", f"{_MODELS}/discover", as_model(Page[models.Discovery]), is_slow=True)


def evaluate_policy(policy: str, **logs: Unpack[LogFields]) -> Call[models.PolicyEvaluation]:
    """Estimate from logs what reward a policy would have earned, and how often it is right."""
    return _evaluation("policy", models.PolicyEvaluation, {"policy": policy, **logs})


def compare(
    a: str,
    b: str,
    *,
    design: Literal["paired", "split"] = "paired",
    seed: int = 0,
    **logs: Unpack[LogFields],
) -> Call[models.Comparison]:
    """Compare two policies on the same logs, or the rewards of two agents named as `agent:ID`."""
    return _evaluation(
        "comparison", models.Comparison, {"a": a, "b": b, "design": design, "seed": seed, **logs}
    )


def evaluate_rewards(
    agent_id: str,
    *,
    choice: str | None = None,
    window: models.WindowLength | None = None,
    **period: Unpack[PeriodFields],
) -> Call[models.RewardReport]:
    """Return the distribution of an agent's rewards, and their trend over time."""
    query = {"agentId": agent_id, "choice": choice, "window": window, **period}
    return _evaluation("rewards", models.RewardReport, query)


def render_evaluation(
    kind: Literal["policy", "comparison", "rewards"], format: models.ReportFormat, **query: Any
) -> Call[str]:
    """Run an evaluation, and return its report as text, JSON, or an HTML page with plots."""
    return Call(
        "POST", _EVALUATIONS.format(kind), bytes.decode, query, {"format": format}, is_slow=True
    )


def _evaluation(kind: str, model: type[M], query: Mapping[str, Any]) -> Call[M]:
    return Call("POST", _EVALUATIONS.format(kind), as_model(model), query, is_slow=True)
