"""An agent's summary, put together from its projections."""

from collections.abc import Mapping, Sequence

from mien.models import ActionRecord, AgentSummary
from mien_learning.offline.jobs.collections import TRAINING_STATES, TrainingState
from mien_learning.offline.jobs.method_selection import training_status
from mien_learning.online.evidence.agent_stats import AgentStats
from mien_learning.online.evidence.counts import Count
from mien_learning.online.policies.collections import POLICY_HEADS, PolicyHead
from mien_learning.online.policies.contents import Guess
from mien_learning.online.style.learner import LEARNERS, Learner, of_generation
from mien_shared.infra.store import Store, fetch_many

_TONES = {
    "humor": ("serious", "playful"),
    "empathy": ("detached", "warm"),
    "formality": ("casual", "formal"),
    "verbosity": ("brief", "detailed"),
    "directness": ("gentle", "direct"),
    "curiosity": ("reserved", "inquisitive"),
}
_NOTICEABLE = 0.15


def tone_of(traits: Mapping[str, float]) -> str:
    """The three traits that stand out most."""
    leanings = sorted(_TONES, key=lambda name: -abs(traits[name] - 0.5))[:3]
    words = [_TONES[k][traits[k] > 0.5] for k in leanings if abs(traits[k] - 0.5) >= _NOTICEABLE]
    return ", ".join(words) or "balanced"


async def summarize(store: Store, ledgers: Sequence[AgentStats]) -> list[AgentSummary]:
    agent_ids = [ledger.agent_id for ledger in ledgers]
    learners = await fetch_many(store, LEARNERS, agent_ids)
    tracks = await fetch_many(store, POLICY_HEADS, agent_ids)
    desks = await fetch_many(store, TRAINING_STATES, agent_ids)
    return [
        _summary(one, learners.get(id_), tracks.get(id_), desks.get(id_))
        for id_, one in zip(agent_ids, ledgers, strict=True)
    ]


def _summary(
    ledger: AgentStats, stored: Learner | None, track: PolicyHead | None, desk: TrainingState | None
) -> AgentSummary:
    profile = ledger.profile
    learner = of_generation(stored, ledger.agent_id, profile.generation if profile else 1)
    return AgentSummary(
        agent_id=ledger.agent_id,
        feedback=ledger.feedback_counts,
        feedback_by_level={
            level: count.shown() for level, count in ledger.counts.items() if count.total
        },
        engagement=ledger.count.per(ledger.interactions),
        actions=[
            _record(action, taken, ledger.counts_by_action[action])
            for action, taken in sorted(ledger.actions_taken.items())
        ],
        interactions=ledger.interactions,
        decisions=ledger.decisions,
        choices=ledger.choices,
        derived_signals=ledger.signals_derived,
        rated_episodes=learner.rated_episodes,
        policy=track.policy if track else None,
        autonomy=profile.autonomy if profile else None,
        tone=tone_of(track.policy.traits) if track else None,
        has_preference=bool(track and track.policy.traits != Guess.owners(track.profile).traits),
        goal=ledger.goal,
        lift=learner.measures.lift(ledger.goal, ledger.exposure),
        training=training_status(desk) if desk else None,
    )


def _record(action: str, taken: int, count: Count) -> ActionRecord:
    decided = count.positive + count.negative
    success_rate = count.positive / decided if decided else None
    return ActionRecord(
        action=action, count=taken, feedback=count.shown(), success_rate=success_rate
    )
