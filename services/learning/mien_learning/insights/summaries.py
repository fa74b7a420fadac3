"""An agent's summary, put together from its projections."""

from collections.abc import Sequence

from mien.models import AgentSummary
from mien_learning.evidence.ledger import Ledger
from mien_learning.online.traits import TRAIT_MODELS, of_generation
from mien_learning.policies.collections import TRACKS
from mien_shared.store import Store, fetch_many


async def summarize(store: Store, ledgers: Sequence[Ledger]) -> list[AgentSummary]:
    agent_ids = [ledger.agent_id for ledger in ledgers]
    models = await fetch_many(store, TRAIT_MODELS, agent_ids)
    tracks = await fetch_many(store, TRACKS, agent_ids)
    summaries = []
    for ledger in ledgers:
        agent_id, track = ledger.agent_id, tracks.get(ledger.agent_id)
        generation = ledger.profile.generation if ledger.profile else 1
        model = of_generation(models.get(agent_id), agent_id, generation)
        summaries.append(
            AgentSummary(
                agent_id=agent_id,
                feedback=ledger.feedback_counts,
                interactions=ledger.interactions,
                decisions=ledger.decisions,
                rated_episodes=model.rated_episodes,
                policy=track.policy if track else None,
            )
        )
    return summaries
