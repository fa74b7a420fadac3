"""For each projection: what must come out the same, and what only the live rows know.

The rest depends on the order in which events came, as the learner's forgetting does. It is swapped
and not compared.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from mien_learning.activity.pulse import PULSES, Pulse
from mien_learning.evidence.extras import EXTRAS
from mien_learning.evidence.judgements import JUDGEMENTS, RECEIPTS, Receipt
from mien_learning.evidence.ledger import LEDGERS, Ledger
from mien_learning.evidence.outcomes import CHOICES, OUTCOMES
from mien_learning.evidence.parts import PARTS
from mien_learning.evidence.targets import CONVERSATIONS, EPISODES, REPLIES, Target
from mien_learning.evidence.transcripts import TRANSCRIPTS, VOICES
from mien_learning.insights.projections import DAYS, TIES
from mien_learning.online.choices.standings import STANDINGS, Standing
from mien_learning.online.learner import LEARNERS, Learner
from mien_learning.online.raters import RATERS, Rater
from mien_shared.store import Collection
from mien_shared.store.collection import M


@dataclass(frozen=True)
class Twin(Generic[M]):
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


def _ledger(rebuilt: Ledger, live: Ledger) -> None:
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


def _standing(rebuilt: Standing, live: Standing) -> None:
    rebuilt.version, rebuilt.tick = live.version, max(rebuilt.tick, live.tick)
    if rebuilt.generation == live.generation:
        rebuilt.contest = live.contest
    rebuilt.start_afresh()


def _pulse(rebuilt: Pulse, live: Pulse) -> None:
    rebuilt.latest, rebuilt.alerted_at = live.latest, live.alerted_at
    rebuilt.watched_at = live.watched_at
    rebuilt.add_versions_of(live)


_TOTALS = "interactions decisions choices counts unmatched actions_taken counts_by_action"
_JUDGED = "replies tallies count conversation_id"

LEDGER = Twin(LEDGERS, f"profile {_TOTALS}", _ledger)
TWINS: tuple[Twin[Any], ...] = (
    LEDGER,
    Twin(RECEIPTS, "revision kind target_id slot", _receipt),
    Twin(
        JUDGEMENTS, "feedback_id withdrawn excluded value score worth confidence notes correction"
    ),
    Twin(REPLIES, f"{_JUDGED} episode_id user_id created_at action is_spoiled item_ids", _target),
    Twin(EPISODES, f"{_JUDGED} has_spoken", _target),
    Twin(CONVERSATIONS, f"{_JUDGED} count_within episodes", _target),
    Twin(PARTS, "count tallies"),
    Twin(EXTRAS, ""),
    Twin(TRANSCRIPTS, "user_id messages reply steps"),
    Twin(VOICES, "persona sample_dialogues"),
    Twin(CHOICES, "name chosen candidates"),
    Twin(OUTCOMES, "shown set_reward item_rewards weight"),
    Twin(STANDINGS, "made rated unshown reward_sum", _standing),
    Twin(LEARNERS, "rated_episodes", _learner),
    Twin(RATERS, "", _rater),
    Twin(DAYS, "interactions count"),
    Twin(TIES, "interactions last_seen_at"),
    Twin(PULSES, "", _pulse),
)
