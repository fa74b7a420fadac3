"""Works out the status of one feedback record: whether it counts, and if not, why."""

from datetime import datetime

from mien.models import Fate
from mien_learning.online.evidence.agent_stats import AgentStats
from mien_learning.online.evidence.ingest import tallies_for
from mien_learning.online.evidence.judgements import JUDGEMENTS, Judgement, Receipt
from mien_learning.online.evidence.rewards import UNIT, reward_of
from mien_learning.online.evidence.targets import (
    EPISODES,
    TARGETS,
    Conversation,
    Episode,
    Reply,
    Target,
)
from mien_learning.online.policies.collections import VERSIONS
from mien_shared.infra.store import Store, fetch, fetch_page
from mien_shared.maths.policy.policy import UNSTYLED


async def status_of_feedback(store: Store, stats: AgentStats, receipt: Receipt) -> Fate:
    place = (receipt.agent_id, receipt.kind, receipt.target_id)
    judgement = await fetch(store, JUDGEMENTS, *place, receipt.slot)
    target = await fetch(store, TARGETS[receipt.kind], receipt.agent_id, receipt.target_id)
    assert judgement and target  # noqa: PT018
    episode = judgement.credited and await fetch(
        store, EPISODES, receipt.agent_id, judgement.credited[-1]
    )
    is_unstyled = bool(episode and episode.draw and episode.draw.arm == UNSTYLED)
    status = _status_of(receipt, judgement, target, is_unstyled)
    if target.replies:
        is_reply = isinstance(target, Reply)
        status.reward = reward_of(
            (await tallies_for(store, [target]))[0] if is_reply else target.tallies
        )
        taken_in_at = max(receipt.taken_in_at, target.joined_at or receipt.taken_in_at)
        status.version = await _first_version_since(store, stats, taken_in_at)
    return status


def _status_of(receipt: Receipt, judgement: Judgement, target: Target, is_unstyled: bool) -> Fate:
    if (record := judgement.record(receipt.feedback_id)) is None:
        detail = "Its rater has judged the same thing since, and only the latest counts"
        return Fate(state="replaced", detail=detail, replaced_by=judgement.feedback_id)
    if record.withdrawn:
        return Fate(state="withdrawn", detail="What was learned from it has been taken out")
    if judgement.excluded:
        return Fate(state="excluded", detail="An admin has excluded its rater")
    if not target.replies:
        detail = f"It is counted, and waits for its {judgement.kind} to be reported"
        return Fate(state="unmatched", detail=detail)
    why_not = _why_it_teaches_nothing(judgement, target, is_unstyled)
    return Fate(
        state="counted",
        detail=why_not or "It is part of what the agent's traits are learned from",
        teaches_traits=not why_not,
        weight=judgement.tally.weight / UNIT if judgement.tally else 0,
    )


def _why_it_teaches_nothing(judgement: Judgement, target: Target, is_unstyled: bool) -> str | None:
    if not judgement.credited:
        if isinstance(target, Reply) and target.is_spoiled:
            return "Its reply was cut or failed, so it teaches nothing"
        if isinstance(target, Episode) or (isinstance(target, Conversation) and target.episodes):
            return "Every reply that it judges was cut or failed, so it teaches nothing"
        return "What it judges came from no decision of Mien's, so it can't teach traits"
    if is_unstyled:
        return "Its reply was given no style, so it teaches none"
    if not (judgement.tags or (judgement.tally and judgement.tally.weight)):
        return "It holds no rating, weighted signal or tag that names a trait"
    return None


async def _first_version_since(store: Store, stats: AgentStats, moment: datetime) -> int | None:
    prefix = (stats.agent_id, stats.generation)
    versions, _ = await fetch_page(store, VERSIONS, "time", prefix, limit=1, since=moment)
    return versions[0].version if versions else None
