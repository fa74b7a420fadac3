"""For each projection: what must come out the same, and what only the live rows know.

The rest depends on the order in which events came, as the learner's forgetting does. It is swapped
and not compared.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from mien_learning.insights.projections import AFFINITIES, DAYS
from mien_learning.online.activity.time_series import TIME_SERIES, TimeSeries
from mien_learning.online.choices.choice_stats import CHOICE_STATS, ChoiceStats
from mien_learning.online.evidence.agent_stats import AGENT_STATS, AgentStats
from mien_learning.online.evidence.choice_outcomes import CHOICES, OUTCOMES
from mien_learning.online.evidence.judgements import JUDGEMENTS, RECEIPTS, Receipt
from mien_learning.online.evidence.parts import PARTS
from mien_learning.online.evidence.rater_limit import COUNTED_JUDGEMENTS
from mien_learning.online.evidence.targets import CONVERSATIONS, EPISODES, REPLIES, Target
from mien_learning.online.evidence.transcripts import PERSONAS, TRANSCRIPTS
from mien_learning.online.style.learner import LEARNERS, Learner
from mien_learning.online.style.raters import RATERS, Rater
from mien_shared.infra.store import Collection
from mien_shared.infra.store.collection import M


@dataclass(frozen=True)
class ProjectionDiff(Generic[M]):
    collection: Collection[M]
    compared: str
    """Fields, with spaces between."""
    carry_over: Callable[[M, M], None] | None = None
    """To the rebuilt row, from the live one."""

    def view(self, row: M | None) -> dict[str, Any]:
        """A row whose votes have all been taken out is as good as none."""
        fields = row.model_dump(include=set(self.compared.split()), by_alias=False) if row else {}
        return dict(_without_zeros(fields))


def _without_zeros(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept for key, each in value.items() if (kept := _without_zeros(each))}
    if isinstance(value, tuple):
        return value if any(value) else None
    return round(value, 6) if isinstance(value, float) else value


def _ledger(rebuilt: AgentStats, live: AgentStats) -> None:
    rebuilt.records_taken_in = max(rebuilt.records_taken_in, live.records_taken_in)
    rebuilt.signals_derived = max(rebuilt.signals_derived, live.signals_derived)
    rebuilt.held_by, rebuilt.traces = live.held_by, live.traces


def _receipt(rebuilt: Receipt, live: Receipt) -> None:
    rebuilt.taken_in_at = live.taken_in_at


def _target(rebuilt: Target, live: Target) -> None:
    rebuilt.joined_at = live.joined_at


def _learner(rebuilt: Learner, live: Learner) -> None:
    """A replay neither raises the harm test's alarm nor overrules an owner who has."""
    rebuilt.is_pooled = False
    if rebuilt.generation == live.generation:
        rebuilt.inherited = live.inherited
        rebuilt.inherited_at = min(live.inherited_at, rebuilt.age.tick)
        rebuilt.measures.harm, rebuilt.notes_heard = live.measures.harm, live.notes_heard

        rebuilt.lessons = live.lessons


def _rater(rebuilt: Rater, live: Rater) -> None:
    rebuilt.taste_revision, rebuilt.stakes = live.taste_revision, live.stakes
    if live.forgotten_at >= 0:  # no record says which votes came after, so none of them returns
        rebuilt.forget_taste(rebuilt.tick)


def _standing(rebuilt: ChoiceStats, live: ChoiceStats) -> None:
    rebuilt.version, rebuilt.tick = live.version, max(rebuilt.tick, live.tick)
    if rebuilt.generation == live.generation:
        rebuilt.contest = live.contest
    rebuilt.start_afresh()


def _pulse(rebuilt: TimeSeries, live: TimeSeries) -> None:
    rebuilt.latest, rebuilt.alerted_at = live.latest, live.alerted_at
    rebuilt.watched_at = live.watched_at
    rebuilt.add_versions_of(live)


_TOTALS = "interactions decisions choices counts unmatched actions_taken counts_by_action"
_JUDGED = "replies tallies count conversation_id"

LEDGER = ProjectionDiff(AGENT_STATS, f"profile {_TOTALS}", _ledger)
TWINS: tuple[ProjectionDiff[Any], ...] = (
    LEDGER,
    ProjectionDiff(RECEIPTS, "revision kind target_id slot", _receipt),
    ProjectionDiff(
        JUDGEMENTS, "feedback_id withdrawn excluded value score worth confidence notes correction"
    ),
    ProjectionDiff(
        REPLIES, f"{_JUDGED} episode_id user_id created_at action is_spoiled item_ids", _target
    ),
    ProjectionDiff(EPISODES, f"{_JUDGED} has_spoken", _target),
    ProjectionDiff(CONVERSATIONS, f"{_JUDGED} count_within episodes", _target),
    ProjectionDiff(PARTS, "count tallies"),
    ProjectionDiff(COUNTED_JUDGEMENTS, ""),
    ProjectionDiff(TRANSCRIPTS, "user_id messages reply steps"),
    ProjectionDiff(PERSONAS, "persona sample_dialogues"),
    ProjectionDiff(CHOICES, "name chosen candidates"),
    ProjectionDiff(OUTCOMES, "shown set_reward item_rewards weight"),
    ProjectionDiff(CHOICE_STATS, "made rated unshown reward_sum", _standing),
    ProjectionDiff(LEARNERS, "rated_episodes", _learner),
    ProjectionDiff(RATERS, "", _rater),
    ProjectionDiff(DAYS, "interactions count"),
    ProjectionDiff(AFFINITIES, "interactions last_seen_at"),
    ProjectionDiff(TIME_SERIES, "", _pulse),
)
