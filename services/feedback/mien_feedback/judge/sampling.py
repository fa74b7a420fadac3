"""Which replies the judge sees: about half at random, and the rest where it is most use.

Each reason earns its share of a pick with every reply, and saves up a few. So one kind can't
crowd out the others, and what a kind has no use for goes to the random half.
"""

from collections.abc import Sequence
from random import Random

from pydantic import Field

from mien.models.base import Model
from mien_feedback.intake.agents import known_agent
from mien_feedback.turns.llm_tasks import LLM_TASKS, LlmTask
from mien_feedback.turns.turns import Turn
from mien_shared.infra.store import Collection, Transaction

PURPOSE = "judge"
_MOST_SAVED = 3.0


class JudgeQueue(Model):
    """The judge's work for one agent."""

    agent_id: str
    saved: dict[str, float] = Field(
        default_factory=lambda: {"complaint": _MOST_SAVED, "unsure": 0.0, "novel": 0.0}
    )
    spare: float = 0.0
    sampled: dict[str, int] = Field(default_factory=dict)
    judged: int = 0
    failed: int = 0
    over_budget: int = 0
    last_failure: str | None = None

    @property
    def waiting(self) -> int:
        return sum(self.sampled.values()) - self.judged - self.failed - self.over_budget

    def reason_to_pick(self, turn: Turn, rate: float, random: Random) -> str | None:
        """Call it once for each reply."""
        at_random = rate * max(rate, 0.5)  # a rate of 1 must leave nothing to the other reasons
        for reason, saved in self.saved.items():
            saved += (rate - at_random) / len(self.saved)
            self.saved[reason] = min(saved, _MOST_SAVED)
            self.spare += saved - self.saved[reason]
        if random.random() < at_random:
            return "random"
        found = {"complaint": turn.has_complaint, "unsure": turn.is_unsure, "novel": turn.is_novel}
        for reason, holds in found.items():
            if holds and self.can_afford(reason):
                return reason
        if self.spare >= 1:
            self.spare -= 1
            return "random"
        return None

    def can_afford(self, reason: str) -> bool:
        """If so, the pick is paid for."""
        has_enough = self.saved[reason] >= 1
        self.saved[reason] -= has_enough
        return has_enough


JUDGE_QUEUES = Collection(
    "feedback_dockets", JudgeQueue, key=("agent_id",), holds="plumbing", agent_field="agent_id"
)


async def sample(
    transaction: Transaction, random: Random, new: Sequence[Turn], complained_of: Sequence[Turn]
) -> None:
    for turns, is_new in ((new, True), (complained_of, False)):
        for turn in turns:
            rate = (await known_agent(transaction, turn.agent_id)).judge.sample_rate
            if not rate or turn.is_sampled or not turn.can_be_rated:
                continue
            docket = await transaction.edit(JUDGE_QUEUES, turn.agent_id)
            if is_new:
                reason = docket.reason_to_pick(turn, rate, random)
            else:
                reason = "complaint" if docket.can_afford("complaint") else None
            if reason:
                docket.sampled[reason] = docket.sampled.get(reason, 0) + 1
                _file(transaction, turn)


def _file(transaction: Transaction, turn: Turn) -> None:
    turn.is_sampled = True
    errand = LlmTask(
        purpose=PURPOSE,
        agent_id=turn.agent_id,
        interaction_id=turn.interaction_id,
        due_at=transaction.now(),
    )
    transaction.put(LLM_TASKS, errand)
