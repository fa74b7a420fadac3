"""Operations on fine-tuning jobs and their adapters, and scoring with a reward model."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

from mien import models
from mien._call import Call
from mien._fields import Paging
from mien._operations._helpers import as_model, path_of
from mien.models import Page

_JOBS = "/api/learning/agents/{}/jobs"


def train(
    agent_id: str,
    method: models.Method | Literal["all"],
    *,
    base_model: str | None = None,
    epochs: float | None = None,
    max_steps: int | None = None,
) -> Call[models.Submitted]:
    """Start a fine-tuning job now. `all` starts one for each method that the agent has data for."""
    body = {"method": method, "baseModel": base_model, "epochs": epochs, "maxSteps": max_steps}
    return Call(
        "POST",
        path_of(_JOBS, agent_id),
        as_model(models.Submitted),
        body,
        repeatable=False,
        is_slow=True,
    )


def list_jobs(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.Job]]:
    """List an agent's fine-tuning jobs, newest first."""
    return Call("GET", path_of(_JOBS, agent_id), as_model(Page[models.Job]), query=paging)


def get_job(agent_id: str, job_id: str) -> Call[models.Job]:
    """Return a job's progress and, once it `has_ended`, its model and the report of its gates."""
    return Call("GET", path_of(_JOBS + "/{}", agent_id, job_id), as_model(models.Job))


def cancel_job(agent_id: str, job_id: str) -> Call[models.Job]:
    """Stop a fine-tuning job. No model is registered."""
    return Call("POST", path_of(_JOBS + "/{}/cancel", agent_id, job_id), as_model(models.Job))


def list_adapters(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.Hosting]]:
    """List the adapters in an agent's policy, and whether each is loaded on its model server."""
    return Call(
        "GET",
        path_of("/api/agents/{}/adapters", agent_id),
        as_model(Page[models.Hosting]),
        query=paging,
    )


def score_replies(
    prompt: str | Sequence[Mapping[str, Any]],
    replies: Sequence[str],
    *,
    agent_id: str | None = None,
    model: str | None = None,
) -> Call[models.Scores]:
    """Score replies to a prompt with a reward model, and say which is best.

    Pass either `agent_id`, for that agent's newest reward model, or `model`.
    """
    body = {"prompt": prompt, "replies": replies, "agentId": agent_id, "model": model}
    return Call("POST", "/api/rewards/score", as_model(models.Scores), body, is_slow=True)
