"""Summarizes one reply's reward, and that of each of its steps and items."""

from mien.models import InteractionSummary, PartSummary
from mien.models.base import MAX_BATCH_ITEMS
from mien_learning.online.evidence.ingest import tallies_for
from mien_learning.online.evidence.parts import PARTS
from mien_learning.online.evidence.rewards import reward_of, reward_of_part
from mien_learning.online.evidence.targets import Reply
from mien_shared.infra.store import Store, fetch_page
from mien_shared.infra.store.collection import BY_KEY


async def summarize_reply(store: Store, reply: Reply) -> InteractionSummary:
    (tallies,) = await tallies_for(store, [reply])
    rows, _ = await fetch_page(
        store, PARTS, BY_KEY, (reply.agent_id, reply.id), limit=MAX_BATCH_ITEMS
    )
    steps = [
        PartSummary(
            level=row.level,
            id=row.id,
            feedback=row.count.shown(),
            reward=reward_of_part(row.tallies, tallies),
        )
        for row in rows
        if row.count.total or row.tallies
    ]
    reward = reward_of(tallies)
    if reply.is_spoiled:
        reward.weight = 0
    return InteractionSummary(
        **dict(reward), feedback=reply.count.shown(), steps=steps, is_spoiled=reply.is_spoiled
    )
