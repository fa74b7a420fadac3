"""Removing every row of an agent, and what it gave to its archetype."""

from collections.abc import Sequence
from typing import Any

from mien_learning.erasure.users import drop_raters
from mien_learning.evidence.ledger import LEDGERS, Ledger
from mien_learning.offline.catalog import SERIES, Series
from mien_learning.offline.jobs.collections import JOBS, StoredJob
from mien_learning.online.archetypes import MEMBERS, leave_archetypes
from mien_learning.online.choices.standings import SCORERS
from mien_learning.online.learner import LEARNERS
from mien_learning.online.raters import RATERS
from mien_learning.policies.collections import TRACKS
from mien_shared.erasure.sweep import Sweep
from mien_shared.events.states import ScorerState
from mien_shared.events.topics import (
    POLICY_UPDATED,
    SCORER_UPDATED,
    TRAINING_REPORTED,
    TRAINING_REQUESTED,
)
from mien_shared.store import Collection, Transaction


async def erase_agents(collections: Sequence[Collection[Any]], sweep: Sweep) -> None:
    def is_theirs(series: Series) -> bool:
        return bool(series.agent_ids) and all(map(sweep.erased.agent, series.agent_ids or ()))

    def has_totals(ledger: Ledger) -> bool:
        return sweep.erased.agent(ledger.agent_id) and ledger != _emptied(ledger)

    await sweep.of_agents(LEARNERS)  # or it would join its archetype again
    await sweep.of_agents(MEMBERS, leave_archetypes)
    await sweep.of_agents(RATERS, drop_raters)
    await sweep.of_agents(SCORERS, _retract_scorers)
    await sweep.of_agents(JOBS, _retract_jobs)
    await sweep.each(SERIES, is_theirs)
    # A purge keeps the last policy, so that a new agent's versions go on rising.
    kept = (LEDGERS, TRACKS) if sweep.is_purge else (LEDGERS,)
    await sweep.delete_agents_from(each for each in collections if each not in kept)
    if sweep.is_purge:
        await sweep.each(LEDGERS, has_totals, _empty_ledgers)
    else:
        await sweep.of_agents(LEDGERS, _retract_policies)


def _emptied(ledger: Ledger) -> Ledger:
    return Ledger(agent_id=ledger.agent_id, profile=ledger.profile)


async def _empty_ledgers(transaction: Transaction, ledgers: list[Ledger]) -> None:
    for ledger in ledgers:
        transaction.put(LEDGERS, _emptied(ledger))


async def _retract_scorers(transaction: Transaction, scorers: list[ScorerState]) -> None:
    for scorer in scorers:
        transaction.delete(SCORERS, scorer)
        transaction.retract(SCORER_UPDATED, scorer.subject)


async def _retract_jobs(transaction: Transaction, jobs: list[StoredJob]) -> None:
    for job in jobs:
        transaction.delete(JOBS, job)
        transaction.retract(TRAINING_REQUESTED, job.id)
        transaction.retract(TRAINING_REPORTED, job.id)


async def _retract_policies(transaction: Transaction, ledgers: list[Ledger]) -> None:
    for ledger in ledgers:
        transaction.delete(LEDGERS, ledger)
        transaction.retract(POLICY_UPDATED, ledger.agent_id)
