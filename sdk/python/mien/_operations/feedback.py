"""Feedback, when to ask for it, the judge, and reviewers."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from pydantic.alias_generators import to_camel

from mien import models
from mien._call import Call
from mien._fields import (
    AskFields,
    FeedbackFields,
    FeedbackFilters,
    FeedbackSearch,
    Paging,
)
from mien._operations._helpers import as_model, batch_results, nothing, path_of, with_id
from mien.models import Page


def feedback(**fields: Unpack[FeedbackFields]) -> Call[str]:
    """Send feedback, and return its id once it is stored."""
    body = with_id(fields, "fb", "id")
    return Call(
        "POST", "/api/feedback", lambda content: as_model(models.Accepted)(content).id, body
    )


def feedback_batch(
    items: Iterable[models.Feedback | Mapping[str, Any]],
) -> Call[list[models.BatchResult]]:
    """Send up to 1,000 records. A bad one refuses only itself: look at each result's `error`."""
    body = {"items": [with_id(item, "fb", "id") for item in items]}
    return Call("POST", "/api/feedback/batch", batch_results, body)


def get_feedback(feedback_id: str) -> Call[models.FeedbackRecord]:
    """One feedback record."""
    return Call("GET", path_of("/api/feedback/{}", feedback_id), as_model(models.FeedbackRecord))


def list_feedback(
    agent_id: str, **filters: Unpack[FeedbackSearch]
) -> Call[Page[models.FeedbackRecord]]:
    """An agent's feedback that is not withdrawn, newest first. A filtered page may be empty."""
    query = {"agentId": agent_id} | {to_camel(name): value for name, value in filters.items()}
    return Call("GET", "/api/feedback", as_model(Page[models.FeedbackRecord]), query=query)


def export_feedback(agent_id: str, **filters: Unpack[FeedbackFilters]) -> Call[bytes]:
    """The same as CSV, for a spreadsheet."""
    query = {"agentId": agent_id} | {to_camel(name): value for name, value in filters.items()}
    return Call("GET", "/api/feedback/export.csv", bytes, query=query, is_slow=True)


def withdraw_feedback(feedback_id: str) -> Call[None]:
    """Take a record back, with whatever was learned from it."""
    return Call("DELETE", path_of("/api/feedback/{}", feedback_id), nothing)


def should_ask(**situation: Unpack[AskFields]) -> Call[models.Ask]:
    """Whether to ask for feedback now, and in which form. A yes counts as having asked."""
    return Call("POST", "/api/feedback/ask", as_model(models.Ask), situation, repeatable=False)


def judge_status() -> Call[models.JudgeStatus]:
    """Whether there is a judge, and what it has spent today."""
    return Call("GET", "/api/feedback/judge/status", as_model(models.JudgeStatus))


def get_judge_summary(agent_id: str) -> Call[models.JudgeSummary]:
    """What the judge has done for an agent, and how it has agreed with people."""
    return Call(
        "GET", path_of("/api/feedback/judge/agents/{}", agent_id), as_model(models.JudgeSummary)
    )


def review_queue(
    agent_id: str | None = None, *, reviewer_id: str | None = None, **paging: Unpack[Paging]
) -> Call[Page[models.ReviewItem]]:
    """The replies most worth rating. Rate them with `feedback`, as a `reviewer`."""
    query = {"agentId": agent_id, "reviewerId": reviewer_id, **paging}
    return Call(
        "GET", "/api/feedback/reviews/queue", as_model(Page[models.ReviewItem]), query=query
    )


def get_reputation(reviewer_id: str) -> Call[models.Reputation]:
    """How a reviewer has agreed with others, and what that makes their votes weigh."""
    path = path_of("/api/feedback/reviews/reputations/{}", reviewer_id)
    return Call("GET", path, as_model(models.Reputation))


def list_reputations(**paging: Unpack[Paging]) -> Call[Page[models.Reputation]]:
    """Every reviewer's, by id."""
    path = "/api/feedback/reviews/reputations"
    return Call("GET", path, as_model(Page[models.Reputation]), query=paging)
