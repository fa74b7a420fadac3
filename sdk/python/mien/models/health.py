"""What has gone wrong: the audit's findings, alerts with their webhook, and dead letters."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from mien.models.base import Model, Page, Time
from mien.models.providers import parse_url

AuditCheck = Literal[
    "store_unwritable",
    "erasure_stuck",
    "stalled",
    "lagging",
    "dead_letters",
    "learning_off",
    "nothing_to_learn_from",
    "no_trainer",
    "rewards_oppose_ratings",
    "no_reply",
    "no_items",
    "judge_parts_missing",
    "unmatched_feedback",
    "unweighted_signal",
    "low_feedback_coverage",
    "low_judge_coverage",
    "model_differs",
    "bad_artifact",
]
AlertKind = Literal["sentiment_drop", "declining_trend", "rollback", "job_failed", "erasure_stuck"]


class Finding(Model):
    check: AuditCheck
    severity: Literal["serious", "warning"]
    agent_id: str | None = None
    """None where it is of the whole platform."""
    count: int
    summary: str
    examples: list[str]
    remedy: str


class Audit(Page[Finding]):
    """A page of agents. The first also has the platform's findings."""

    agents: int
    """How many this page checked."""


class Alert(Model):
    id: str
    agent_id: str | None
    """None where it is of the whole platform."""
    kind: AlertKind
    summary: str
    created_at: Time
    acknowledged_at: Time | None = None


def _check_url(text: str) -> str:
    return str(parse_url(text, "https://example.com/hooks/mien"))


class NewWebhook(Model):
    url: Annotated[str, Field(max_length=2000), AfterValidator(_check_url)]


class Webhook(Model):
    host: str
    """The rest of its URL is not shown, since that is often a secret."""
    created_at: Time
    last_tried_at: Time | None = None
    last_failure: str | None = None
    """None if the last try got through."""


class CreatedWebhook(Webhook):
    secret: str = Field(repr=False)
    """What requests are signed with. This is the one time that it is shown."""


class RefusedRecord(Model):
    """A dead letter that has been neither sent again nor discarded."""

    id: str
    consumer: str
    topic: str
    position: str
    reason: str
    created_at: Time
    body_base64: str
    truncated: bool
