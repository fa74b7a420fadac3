"""The audit's route, which runs every check on a page of agents."""

import asyncio
from datetime import timedelta

from fastapi import APIRouter

from mien.models import Audit, Finding
from mien_learning.insights.audit import learning, models, platform, replies
from mien_learning.offline.jobs.collections import TRAINING_STATES, TrainingState
from mien_learning.online.evidence.agent_stats import AGENT_STATS, AgentStats
from mien_learning.online.policies.collections import POLICY_HEADS
from mien_shared.infra.auth.callers import Right
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.store import fetch
from mien_shared.infra.web import Authenticated, Paged, api_router


def router(runtime: Runtime) -> APIRouter:
    routes, store = api_router("/api/learning/audit", "alerts"), runtime.store

    @routes.get("")
    async def audit(caller: Authenticated, paging: Paged) -> Audit:
        """`limit` counts agents. Follow `nextCursor` to the end, since a page may find nothing."""
        caller.require(Right.READ)
        findings = []
        if not paging.cursor:
            findings += [each async for each in platform.check_flow(runtime)]
            if caller.reaches_every_agent:  # their reasons may quote anyone's records
                findings += [each async for each in platform.check_dead_letters(store)]
                findings += [each async for each in platform.check_erasures(store, runtime.clock())]
        ledgers, cursor = await paging.read_agents(store, AGENT_STATS, caller)
        ledgers = [ledger for ledger in ledgers if not ledger.is_deleted]
        for ledger in ledgers:
            findings += await _findings_on(runtime, ledger)
            await asyncio.sleep(0)  # an embedded store's reads never yield
        return Audit(items=findings, agents=len(ledgers), next_cursor=cursor)

    return routes


async def _findings_on(runtime: Runtime, ledger: AgentStats) -> list[Finding]:
    store, settings, now, agent_id = (
        runtime.store,
        runtime.settings,
        runtime.clock(),
        ledger.agent_id,
    )
    found = [each async for each in learning.check_matching(store, ledger, now)]
    if track := await fetch(store, POLICY_HEADS, agent_id):
        desk = await fetch(store, TRAINING_STATES, agent_id) or TrainingState(agent_id=agent_id)
        sample, trains = (
            await replies.sample_of(store, agent_id, now),
            bool(desk.settings.base_model),
        )
        found += learning.check_policy(track, timedelta(seconds=settings.policy_interval), now)
        found += () if trains else learning.check_source(ledger)  # training needs no decisions
        found += [each async for each in learning.check_trainer(store, desk, now)]
        found += [
            each
            async for each in models.check_models(store, runtime.artifacts, track, desk.settings)
        ]
        found += learning.check_signals(ledger)
        found += replies.check_reports(sample, needs_text=trains)
        found += replies.check_rewards(sample)
        found += replies.check_feedback_coverage(sample)
        judged_share = track.profile.judge.sample_rate if settings.judge_model else 0
        found += replies.check_judge(sample, judged_share)
    return [each.model_copy(update={"agent_id": agent_id}) for each in found]
