"""A bound on how often one rater is counted for one reply, episode or conversation.

A rater has one judgement of the target as a whole, and may have any number of extras: one for
each step, item and signal name. Only a few extras enter counts, charts, alerts and the target's
reward. Which ones goes by a hash, so it is a fair sample whatever the order of events.
"""

import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import attrgetter

from pydantic import Field

from mien.models.base import Model
from mien_learning.online.evidence.judgements import JUDGEMENTS, NAMELESS, Judgement, Kind
from mien_shared.infra.llm.messages import digest_of
from mien_shared.infra.store import Collection, Transaction

MOST_EXTRAS_COUNTED = 4


class CountedJudgements(Model):
    agent_id: str
    kind: Kind
    target_id: str
    rater_digest: str
    slots: list[str] = Field(default_factory=list)
    """Of the extras that are in force, sorted."""


COUNTED_JUDGEMENTS = Collection(
    "learning_extras",
    CountedJudgements,
    key=("agent_id", "kind", "target_id", "rater_digest"),
    holds="projection",
    agent_field="agent_id",
)


def counted_key(judgement: Judgement) -> tuple[str, str, str, str] | None:
    is_extra = judgement.count and (judgement.part_id or judgement.signal)
    if not is_extra or judgement.rater.startswith(NAMELESS):
        return None
    return *judgement.key[:3], digest_of([judgement.rater])


def within_bound(judgements: Iterable[Judgement]) -> Iterator[Judgement]:
    """Of all that are in force on one target, those that enter its reward."""
    seen = Counter[object]()
    for judgement in sorted(judgements, key=attrgetter("slot")):
        seen[key := counted_key(judgement)] += 1
        if key is None or seen[key] <= MOST_EXTRAS_COUNTED:
            yield judgement


async def counted_changes(
    transaction: Transaction, judgement: Judgement, sign: int
) -> list[tuple[Judgement, int]]:
    """What enters (1) and leaves (-1) the counts as this judgement comes into force or goes."""
    if (key := counted_key(judgement)) is None:
        return [(judgement, sign)] if judgement.count else []
    extras = await transaction.edit(COUNTED_JUDGEMENTS, *key)
    before = set(extras.slots[:MOST_EXTRAS_COUNTED])
    if sign > 0:
        bisect.insort(extras.slots, judgement.slot)
    elif judgement.slot in extras.slots:
        extras.slots.remove(judgement.slot)
    else:
        before.add(judgement.slot)  # format 1 counted every extra, and listed none
    after = set(extras.slots[:MOST_EXTRAS_COUNTED])
    if not extras.slots:
        transaction.delete(COUNTED_JUDGEMENTS, extras)
    changes = []
    for slot in before ^ after:
        moved = (
            judgement
            if slot == judgement.slot
            else await transaction.get(JUDGEMENTS, *key[:3], slot)
        )
        assert moved
        changes.append((moved, 1 if slot in after else -1))
    return changes
