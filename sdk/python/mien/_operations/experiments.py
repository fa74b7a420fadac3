"""Operations on experiments, canaries and pins."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from mien import models
from mien._call import Call
from mien._fields import ExperimentFields, Paging, PinFields
from mien._operations._helpers import as_model, path_of, with_id
from mien.models import Page

_EXPERIMENT = "/api/learning/agents/{}/experiments/{}"


def start_experiment(
    agent_id: str,
    variants: Sequence[models.Variant | Mapping[str, Any]],
    **plan: Unpack[ExperimentFields],
) -> Call[models.Experiment]:
    """Start an A/B test that splits users between these variants and what is served now."""
    path = path_of("/api/learning/agents/{}/experiments", agent_id)
    body = with_id({"variants": variants, **plan}, "exp", "id")
    return Call("POST", path, as_model(models.Experiment), body)


def start_canary(
    agent_id: str, variant: models.Variant | Mapping[str, Any], **plan: Unpack[ExperimentFields]
) -> Call[models.Experiment]:
    """Try a variant on a growing share of users.

    Mien promotes it or rolls it back automatically.
    """
    plan["kind"] = "canary"
    return start_experiment(agent_id, [variant], **plan)


def get_experiment(agent_id: str, experiment_id: str) -> Call[models.Experiment]:
    """Return an experiment's results so far. They stay valid however often you look."""
    return Call("GET", path_of(_EXPERIMENT, agent_id, experiment_id), as_model(models.Experiment))


def list_experiments(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.Experiment]]:
    """List an agent's experiments and canaries, newest first."""
    path = path_of("/api/learning/agents/{}/experiments", agent_id)
    return Call("GET", path, as_model(Page[models.Experiment]), query=paging)


def promote_experiment(
    agent_id: str, experiment_id: str, variant: str | None = None
) -> Call[models.Experiment]:
    """End an experiment and serve one variant to everyone. Name it if there are several."""
    path = path_of(f"{_EXPERIMENT}/promote", agent_id, experiment_id)
    return Call("POST", path, as_model(models.Experiment), {"variant": variant}, repeatable=False)


def stop_experiment(agent_id: str, experiment_id: str) -> Call[models.Experiment]:
    """End an experiment and go back to what was served before it."""
    path = path_of(f"{_EXPERIMENT}/stop", agent_id, experiment_id)
    return Call("POST", path, as_model(models.Experiment), repeatable=False)


def set_pins(agent_id: str, **pins: Unpack[PinFields]) -> Call[models.PolicyVersion]:
    """Serve this rule set, route, adapter or choice models to everyone, with no experiment.

    It replaces all of the agent's pins, so a pin that you leave out is removed.
    """
    path = path_of("/api/learning/agents/{}/pins", agent_id)
    return Call("PUT", path, as_model(models.PolicyVersion), pins)
