"""Removes every row of an erased agent, and its contribution to its archetype."""

from collections.abc import Sequence
from typing import Any

from mien_learning.maintenance.erasure.users import drop_raters
from mien_learning.offline.catalog import VERSION_COUNTERS, VersionCounter
from mien_learning.offline.jobs.collections import JOBS, StoredJob
from mien_learning.online.choices.choice_stats import SCORERS
from mien_learning.online.evidence.agent_stats import AGENT_STATS, AgentStats
from mien_learning.online.policies.collections import POLICY_HEADS
from mien_learning.online.style.archetypes import MEMBERS, leave_archetypes
from mien_learning.online.style.learner import LEARNERS
from mien_learning.online.style.raters import RATERS
from mien_shared.events.states import ScorerState
from mien_shared.events.topics import (
    POLICY_UPDATED,
    SCORER_UPDATED,
    TRAINING_REPORTED,
    TRAINING_REQUESTED,
)
from mien_shared.infra.erasure.sweep import Sweep
from mien_shared.infra.store import Collection, Transaction


async def erase_agents(collections: Sequence[Collection[Any]], sweep: Sweep) -> None:
    def is_theirs(counter: VersionCounter) -> bool:
        return bool(counter.agent_ids) and all(map(sweep.erased.agent, counter.agent_ids or ()))

    def has_totals(stats: AgentStats) -> bool:
        return sweep.erased.agent(stats.agent_id) and stats != _emptied(stats)

    await sweep.of_agents(LEARNERS)  # or it would join its archetype again
    await sweep.of_agents(MEMBERS, leave_archetypes)
    await sweep.of_agents(RATERS, drop_raters)
    await sweep.of_agents(SCORERS, _retract_scorers)
    await sweep.of_agents(JOBS, _retract_jobs)
    await sweep.each(VERSION_COUNTERS, is_theirs)
    # A purge keeps the last policy, so that a new agent's versions go on rising.
    kept = (AGENT_STATS, POLICY_HEADS) if sweep.is_purge else (AGENT_STATS,)
    await sweep.delete_agents_from(each for each in collections if each not in kept)
    if sweep.is_purge:
        await sweep.each(AGENT_STATS, has_totals, _empty_stats)
    else:
        await sweep.of_agents(AGENT_STATS, _retract_policies)


def _emptied(stats: AgentStats) -> AgentStats:
    return AgentStats(agent_id=stats.agent_id, profile=stats.profile)


async def _empty_stats(transaction: Transaction, all_stats: list[AgentStats]) -> None:
    for stats in all_stats:
        transaction.put(AGENT_STATS, _emptied(stats))


async def _retract_scorers(transaction: Transaction, scorers: list[ScorerState]) -> None:
    for scorer in scorers:
        transaction.delete(SCORERS, scorer)
        transaction.retract(SCORER_UPDATED, scorer.subject)


async def _retract_jobs(transaction: Transaction, jobs: list[StoredJob]) -> None:
    for job in jobs:
        transaction.delete(JOBS, job)
        transaction.retract(TRAINING_REQUESTED, job.id)
        transaction.retract(TRAINING_REPORTED, job.id)


async def _retract_policies(transaction: Transaction, all_stats: list[AgentStats]) -> None:
    for stats in all_stats:
        transaction.delete(AGENT_STATS, stats)
        transaction.retract(POLICY_UPDATED, stats.agent_id)
