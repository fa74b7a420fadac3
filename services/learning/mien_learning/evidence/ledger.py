"""An agent's running totals, and the part of its profile that learning needs."""

import asyncio
import time

from mien.models import ActionPolicy, Bounds, FeedbackCounts
from mien.models.base import Model
from mien_shared.auth.callers import Caller, no_such_agent
from mien_shared.store import Collection, Store, fetch

_GRACE_SECONDS = 1.0


class Profile(Model):
    revision: int
    generation: int
    deleted: bool
    owner_id: str | None
    traits: dict[str, float]
    bounds: dict[str, Bounds]
    action_policy: ActionPolicy


class Ledger(Model):
    """Every transaction on an agent reads this first and writes it, so two can't interleave."""

    agent_id: str
    profile: Profile | None = None
    """None while only feedback has named the agent."""
    interactions: int = 0
    decisions: int = 0
    records_taken_in: int = 0
    """The policy's `feedbackCount`."""
    tick: int = 0
    """How many votes have been credited to episodes: the clock that evidence ages by."""

    positive: int = 0
    negative: int = 0
    neutral: int = 0
    unmatched: int = 0
    scores: int = 0
    score_sum: int = 0

    @property
    def owner_id(self) -> str | None:
        return self.profile.owner_id if self.profile else None

    @property
    def is_deleted(self) -> bool:
        return self.profile is not None and self.profile.deleted

    def count(self, value: float | None, score: int | None, sign: int) -> None:
        """Count one person's judgement in, or out."""
        if not value:
            self.neutral += sign
        elif value > 0:
            self.positive += sign
        else:
            self.negative += sign
        if score:
            self.scores += sign
            self.score_sum += sign * score

    @property
    def feedback_counts(self) -> FeedbackCounts:
        return FeedbackCounts(
            total=self.positive + self.negative + self.neutral,
            positive=self.positive,
            negative=self.negative,
            neutral=self.neutral,
            average_score=self.score_sum / self.scores if self.scores else None,
            unmatched=self.unmatched,
        )


LEDGERS = Collection(
    "learning_ledgers",
    Ledger,
    key=("agent_id",),
    holds="projection",
    indexes={"owner": ("owner_id",)},
    agent_field="agent_id",
)


async def ledger_for(store: Store, caller: Caller, agent_id: str) -> Ledger:
    """Waits a moment before a 404, since the event of an agent just made may be on its way."""
    caller.require_scope(agent_id)
    deadline = time.monotonic() + _GRACE_SECONDS
    while True:
        ledger = await fetch(store, LEDGERS, agent_id)
        if ledger and not ledger.is_deleted and caller.reaches(agent_id, ledger.owner_id):
            return ledger
        if time.monotonic() > deadline:
            raise no_such_agent(agent_id)
        await asyncio.sleep(0.05)
