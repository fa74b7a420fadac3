"""Every way of hearing users besides their ratings: signals, the judge, reviewers, and asking."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from mien.models.base import AgentId, Id, Model, Signed, Time, Unit, Whole
from mien.models.interactions import Item, Step
from mien.models.signals import DEFAULT_WEIGHTS, RATINGS, signal_name

Asking = Literal["high", "moderate", "low", "off"]
Form = Literal["thumbs", "survey", "check_in"]
MOST_PARTS_JUDGED = 20
"""Of a reply's steps, and again of its items."""


class SignalSettings(Model):
    follow_ups: Literal["built_in", "llm", "off"] = "built_in"
    """How a user's next message is classed."""
    weights: dict[Annotated[Id, AfterValidator(signal_name)], Signed] = Field(
        default_factory=dict, max_length=100
    )
    """What a signal is worth, where not the default. 0 ignores it."""

    def in_force(self, goal: str) -> dict[str, float]:
        return DEFAULT_WEIGHTS | ({} if goal == RATINGS else {goal: 1.0}) | self.weights


class JudgeSettings(Model):
    sample_rate: Unit = 0.15
    daily_budget: Whole = 200
    """The most calls for this agent in a UTC day."""
    criteria: str | None = Field(default=None, max_length=2000)
    """What the owner wants the judge to look for."""


class Listening(Model):
    signals: SignalSettings = Field(default_factory=SignalSettings)
    judge: JudgeSettings = Field(default_factory=JudgeSettings)
    asking: Asking = "moderate"


class Agreement(Model):
    """How someone's ratings compare with other people's, on the replies that both rated."""

    compared: int
    agreed: int
    score: float
    """0 is no better than chance and 1 is always agreeing. It starts at 0.5."""
    weight: float
    """What their next rating's weight is multiplied by."""


class JudgeStatus(Model):
    model: str | None
    """None while the judge is off."""
    daily_budget: int
    spent_today: int


class JudgeSummary(JudgeStatus):
    """The judge's work for one agent."""

    sampled: dict[str, int]
    """By the reason: `random`, `unsure`, `novel` or `complaint`."""
    waiting: int
    judged: int
    failed: int
    over_budget: int
    last_failure: str | None
    agreement: Agreement


class Reputation(Agreement):
    reviewer_id: str
    reviews: int


class ReviewItem(Model):
    """A reply to rate. It says nothing of who it was for, or of how anyone has rated it."""

    agent_id: str
    interaction_id: str
    created_at: Time
    messages: list[dict[str, Any]]
    reply: str
    steps: list[Step]
    items: list[Item]


class AskRequest(Model):
    agent_id: AgentId | None = None
    conversation_id: Id | None = None
    user_id: Id | None = None
    interaction_id: Id | None = None
    """The latest reply, so that the answer waits to have counted it."""
    moment: Literal["reply", "end"] = "reply"
    """Whether a reply has just been shown, or the conversation is over."""
    message_count: Whole | None = None
    duration_seconds: float | None = Field(default=None, ge=0)
    """With `messageCount`, for a conversation that Mien has not seen all of."""


class Ask(Model):
    ask: bool
    form: Form | None
    reason: str
