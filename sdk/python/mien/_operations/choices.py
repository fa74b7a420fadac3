"""Choices: making them, logging ones made elsewhere, and training a policy on them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from mien import models
from mien._call import Call
from mien._fields import Paging, TrainingFields
from mien._operations._helpers import as_model, batch_results, path_of, with_id
from mien.models import Page


def choose(
    agent_id: str,
    name: str,
    candidates: Iterable[models.Candidate | Mapping[str, Any] | str],
    *,
    context: models.Context | Mapping[str, Any] | str | None = None,
    count: int = 1,
    fallback: Sequence[str] | None = None,
    user_id: str | None = None,
    conversation_id: str | None = None,
    interaction_id: str | None = None,
) -> Call[models.Choice]:
    """Pick `count` of the candidates. A bare string is a candidate's id, or a context's text."""
    body = {
        "candidates": [{"id": one} if isinstance(one, str) else one for one in candidates],
        "context": {"text": context} if isinstance(context, str) else context,
        "count": count,
        "fallback": fallback,
        "userId": user_id,
        "conversationId": conversation_id,
        "interactionId": interaction_id,
    }
    path = path_of("/api/agents/{}/choices/{}", agent_id, name)
    return Call("POST", path, as_model(models.Choice), body)


def report_choices(
    agent_id: str, name: str, reports: Iterable[models.ChoiceReport | Mapping[str, Any]]
) -> Call[list[models.BatchResult]]:
    """Log up to 1,000 choices that were made elsewhere. Each result's `id` is to rate it by."""
    items = [with_id(one, "log", "interactionId", "interaction_id") for one in reports]
    path = path_of("/api/agents/{}/choices/{}/batch", agent_id, name)
    return Call("POST", path, batch_results, {"items": items})


def list_choices(
    agent_id: str, name: str, **paging: Unpack[Paging]
) -> Call[Page[models.ChoiceRecord]]:
    """The log of one choice, newest first."""
    path = path_of("/api/agents/{}/choices/{}", agent_id, name)
    return Call("GET", path, as_model(Page[models.ChoiceRecord]), query=paging)


def list_choice_summaries(
    agent_id: str, **paging: Unpack[Paging]
) -> Call[Page[models.ChoiceSummary]]:
    """For each of an agent's choices: what has been learned from, what leads, and why."""
    path = path_of("/api/learning/agents/{}/choices", agent_id)
    return Call("GET", path, as_model(Page[models.ChoiceSummary]), query=paging)


def train_choice(
    agent_id: str, choice: str, **settings: Unpack[TrainingFields]
) -> Call[models.ModelVersion]:
    """Train a policy on a choice's logs by DPO, and register it. It serves once it is pinned."""
    path = path_of("/api/learning/agents/{}/choices/{}/train", agent_id, choice)
    return Call(
        "POST", path, as_model(models.ModelVersion), settings, repeatable=False, is_slow=True
    )
