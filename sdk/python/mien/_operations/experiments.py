"""Experiments, canaries and pins."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from mien import models
from mien._call import Call
from mien._fields import ExperimentFields, Paging, PinFields
from mien._operations._helpers import as_model, path_of, with_id
from mien.models import Page

_ONE = "/api/learning/agents/{}/experiments/{}"


def start_experiment(
    agent_id: str,
    variants: Sequence[models.Variant | Mapping[str, Any]],
    **plan: Unpack[ExperimentFields],
) -> Call[models.Experiment]:
    """Split users between these variants and what is being served."""
    path = path_of("/api/learning/agents/{}/experiments", agent_id)
    body = with_id({"variants": variants, **plan}, "exp", "id")
    return Call("POST", path, as_model(models.Experiment), body)


def start_canary(
    agent_id: str, variant: models.Variant | Mapping[str, Any], **plan: Unpack[ExperimentFields]
) -> Call[models.Experiment]:
    """Try a variant on a growing share of users. It is promoted or rolled back by itself."""
    plan["kind"] = "canary"
    return start_experiment(agent_id, [variant], **plan)


def get_experiment(agent_id: str, experiment_id: str) -> Call[models.Experiment]:
    """Its results so far. They stay valid however often they are read."""
    return Call("GET", path_of(_ONE, agent_id, experiment_id), as_model(models.Experiment))


def list_experiments(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.Experiment]]:
    """An agent's experiments and canaries, newest first."""
    path = path_of("/api/learning/agents/{}/experiments", agent_id)
    return Call("GET", path, as_model(Page[models.Experiment]), query=paging)


def promote_experiment(
    agent_id: str, experiment_id: str, variant: str | None = None
) -> Call[models.Experiment]:
    """End it, and serve one side to everyone."""
    path = path_of(f"{_ONE}/promote", agent_id, experiment_id)
    return Call("POST", path, as_model(models.Experiment), {"variant": variant}, repeatable=False)


def stop_experiment(agent_id: str, experiment_id: str) -> Call[models.Experiment]:
    """End it, and serve what was served before it."""
    path = path_of(f"{_ONE}/stop", agent_id, experiment_id)
    return Call("POST", path, as_model(models.Experiment), repeatable=False)


def set_pins(agent_id: str, **pins: Unpack[PinFields]) -> Call[models.PolicyVersion]:
    """Serve these to everyone, in place of the pins that there were."""
    path = path_of("/api/learning/agents/{}/pins", agent_id)
    return Call("PUT", path, as_model(models.PolicyVersion), pins)
