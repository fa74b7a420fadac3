"""Serves the routes under /api/feedback/judge."""

from fastapi import APIRouter

from mien.models import JudgeStatus, JudgeSummary
from mien_feedback.intake.agents import agent_for
from mien_feedback.intake.trust import JUDGES, Reputation
from mien_feedback.judge.sampling import JUDGE_QUEUES, PURPOSE, JudgeQueue
from mien_shared.infra.auth.callers import Right
from mien_shared.infra.llm.budgets import EVERY_AGENT, spent_on
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.store import fetch
from mien_shared.infra.web import AgentPath, Authenticated, api_router


def router(runtime: Runtime) -> APIRouter:
    routes = api_router("/api/feedback/judge", "judge")
    store, model = runtime.store, runtime.settings.judge_model

    @routes.get("/status")
    async def judge_status(caller: Authenticated) -> JudgeStatus:
        """Says whether there is a judge, and how many calls it has made today for all agents."""
        caller.require(Right.READ)
        return JudgeStatus(
            model=model,
            daily_budget=runtime.settings.judge_daily_budget,
            spent_today=await spent_on(store, PURPOSE, EVERY_AGENT, runtime.clock()),
        )

    @routes.get("/agents/{agentId}")
    async def get_judge_summary(caller: Authenticated, agent_id: AgentPath) -> JudgeSummary:
        """Says what the judge has done for an agent, and how well it has agreed with people."""
        caller.require(Right.READ)
        agent = await agent_for(store, caller, agent_id)
        queue = await fetch(store, JUDGE_QUEUES, agent_id) or JudgeQueue(agent_id=agent_id)
        reputation = await fetch(store, JUDGES, agent_id, model or "") or Reputation()
        return JudgeSummary(
            **queue.model_dump(include=set(JudgeSummary.model_fields)),
            waiting=queue.waiting,
            model=model,
            daily_budget=agent.judge.daily_budget,
            spent_today=await spent_on(store, PURPOSE, agent_id, runtime.clock()),
            agreement=reputation.to_response(),
        )

    return routes
