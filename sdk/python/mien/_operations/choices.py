"""Operations that make choices, log choices made elsewhere, and train a model on them."""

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
    """Pick `count` of the candidates, and learn from feedback which to pick in which context.

    `name` identifies the kind of decision, such as "widgets". `fallback` lists the ids that your
    own rule would pick, best first. A plain string stands for a candidate's id, or for the
    context's text. To rate the picks, send feedback on the result's `interaction_id`.
    """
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
    """Log up to 1,000 choices that were made elsewhere.

    To rate one, use its result's `id` as the interaction id.
    """
    items = [with_id(one, "log", "interactionId", "interaction_id") for one in reports]
    path = path_of("/api/agents/{}/choices/{}/batch", agent_id, name)
    return Call("POST", path, batch_results, {"items": items})


def list_choices(
    agent_id: str, name: str, **paging: Unpack[Paging]
) -> Call[Page[models.ChoiceRecord]]:
    """List the logged choices that have this name, newest first."""
    path = path_of("/api/agents/{}/choices/{}", agent_id, name)
    return Call("GET", path, as_model(Page[models.ChoiceRecord]), query=paging)


def list_choice_summaries(
    agent_id: str, **paging: Unpack[Paging]
) -> Call[Page[models.ChoiceSummary]]:
    """List an agent's named choices, each with its counts, what makes most picks, and why."""
    path = path_of("/api/learning/agents/{}/choices", agent_id)
    return Call("GET", path, as_model(Page[models.ChoiceSummary]), query=paging)


def train_choice(
    agent_id: str, choice: str, **settings: Unpack[TrainingFields]
) -> Call[models.ModelVersion]:
    """Train a model on a choice's logs with DPO, and register it.

    It is served only once you pin it or try it in an experiment.
    """
    path = path_of("/api/learning/agents/{}/choices/{}/train", agent_id, choice)
    return Call(
        "POST", path, as_model(models.ModelVersion), settings, repeatable=False, is_slow=True
    )
