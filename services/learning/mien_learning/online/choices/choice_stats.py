"""Stores each choice's counts, its promotion test, and whether its scorer needs a refit."""

from datetime import UTC, datetime

from pydantic import Field

from mien.models import Leader
from mien.models.base import Model, Time
from mien_learning.online.choices.promotion_test import PromotionTest
from mien_learning.online.evidence.change_set import ChangeSet
from mien_learning.online.evidence.choice_outcomes import Outcome
from mien_shared.events.states import ScorerState
from mien_shared.infra.store import Collection, Transaction


class ChoiceStats(Model):
    agent_id: str
    name: str
    generation: int = 1
    made: int = 0
    rated: int = 0
    unshown: int = 0
    reward_sum: float = 0.0
    led_by: Leader = "fallback"
    has_fallback: bool = True
    last_fault: str | None = None
    promotion_test: PromotionTest = Field(default_factory=PromotionTest, alias="contest")

    tick: int = 0
    """This rises with each change to an outcome."""
    stale_before: int = 0
    """Examples and weights from before this tick may hold what has since been erased."""
    version: int = 0
    fitted_tick: int = 0
    fitted_rated: int = 0
    fitted_at: Time = datetime.min.replace(tzinfo=UTC)

    @property
    def behind_since(self) -> datetime | None:
        return self.fitted_at if self.tick > self.fitted_tick else None

    def mark_stale(self) -> None:
        """Makes the next refit start from nothing, without cached examples or the old weights."""
        if self.tick:
            self.stale_before = self.tick = self.tick + 1

    def forget(self, outcome: Outcome) -> None:
        if outcome.generation == self.generation:
            self.made -= 1
            self._count(outcome, -1)
            self.mark_stale()

    def _count(self, outcome: Outcome, sign: int) -> None:
        self.rated += sign * (outcome.reward is not None)
        self.reward_sum += sign * (outcome.reward or 0)
        self.unshown += sign * (not outcome.shown)

    def swap(self, before: Outcome, after: Outcome) -> None:
        """Replaces an outcome's old reward with its new one."""
        self._count(before, -1)
        self._count(after, +1)
        if after.reward is not None and before.tick is None and after.duel:
            self.promotion_test.count(after.reward, after.duel)
        if (before.reward, after.reward) != (None, None):
            after.tick = self.tick = self.tick + 1


CHOICE_STATS = Collection(
    "learning_standings",
    ChoiceStats,
    key=("agent_id", "name"),
    holds="projection",
    indexes={"behind": ("behind_since",)},
    agent_field="agent_id",
)
SCORERS = Collection(
    "learning_scorers",
    ScorerState,
    key=("agent_id", "name"),
    holds="records",
    agent_field="agent_id",
)


async def update_choice_stats(transaction: Transaction, changes: ChangeSet) -> None:
    agent_id = changes.stats.agent_id
    for choice in changes.choices:
        choice_stats = await transaction.edit(CHOICE_STATS, agent_id, choice.name)
        if choice.generation > choice_stats.generation:  # the agent was deleted and made again
            choice_stats = ChoiceStats(
                agent_id=agent_id,
                name=choice.name,
                generation=choice.generation,
                version=choice_stats.version,
            )
            transaction.put(CHOICE_STATS, choice_stats)
        choice_stats.made += choice.generation == choice_stats.generation
        if choice.led_by:
            choice_stats.led_by, choice_stats.last_fault = choice.led_by, choice.fault
            choice_stats.has_fallback = bool(choice.fallback)
    for before, after in changes.outcomes:
        choice_stats = await transaction.edit(CHOICE_STATS, agent_id, after.name)
        if after.generation == choice_stats.generation:
            choice_stats.swap(before, after)
            changes.stats.has_rated_choice |= after.reward is not None
