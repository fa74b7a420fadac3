"""Serves the routes under /api/agents/{agentId}/enrichment."""

from fastapi import APIRouter

from mien.models import Agent, Enrichment, EnrichmentContent, EnrichmentRequest
from mien_agent.personas import enrichment
from mien_agent.personas.enrichment import PROPOSALS, Proposal
from mien_agent.profiles.collections import fetch_profile
from mien_agent.profiles.responses import AgentPresenter
from mien_agent.providers.directory import ProviderDirectory, UnbilledProblem
from mien_shared.infra.auth.callers import Right
from mien_shared.infra.llm import budgets
from mien_shared.infra.store import Transaction, Writer
from mien_shared.infra.web import AgentPath, Authenticated, JsonBody, api_router, takes
from mien_shared.problems import Problem
from mien_shared.validation import validated

_PURPOSE = "enrichment"
_MOST_A_DAY = 20


def router(writer: Writer, directory: ProviderDirectory, presenter: AgentPresenter) -> APIRouter:
    routes = api_router("/api/agents/{agentId}/enrichment", "personas")

    @routes.post("", status_code=201, openapi_extra=takes(EnrichmentRequest))
    async def propose_enrichment(
        caller: Authenticated, agent_id: AgentPath, body: JsonBody
    ) -> Enrichment:
        """Asks the agent's own model for a proposal, which replaces any that is waiting."""
        caller.require(Right.STEER)
        hint = validated(EnrichmentRequest, body.value).hint
        profile = await fetch_profile(writer.store, caller, agent_id)
        if not (profile.persona or profile.name or profile.archetype or hint):
            raise Problem(422, "hint: the agent has no persona or name to go on, so describe it")
        if not await writer.run(
            lambda work: budgets.spend(work, _PURPOSE, {agent_id: _MOST_A_DAY})
        ):
            detail = f"This agent has had {_MOST_A_DAY} proposals today. Try after midnight UTC"
            raise Problem(429, detail, retry_after=3600)
        try:
            content, model = await enrichment.propose(directory, profile, hint)
        except UnbilledProblem:
            await writer.run(lambda work: budgets.refund(work, _PURPOSE, agent_id))
            raise
        proposal = Proposal(
            **dict(content),
            agent_id=agent_id,
            generation=profile.generation,
            model=model,
            traits_then=profile.traits,
            created_at=writer.clock(),
        )
        await writer.run(lambda work: work.replace(PROPOSALS, proposal))
        return proposal.to_response(profile)

    @routes.get("")
    async def get_enrichment(caller: Authenticated, agent_id: AgentPath) -> Enrichment:
        caller.require(Right.STEER)
        proposal, profile = await writer.run(
            lambda work: enrichment.pending_proposal(work, caller, agent_id)
        )
        return proposal.to_response(profile)

    @routes.patch("", openapi_extra=takes(EnrichmentContent, "application/merge-patch+json"))
    async def edit_enrichment(
        caller: Authenticated, agent_id: AgentPath, body: JsonBody
    ) -> Enrichment:
        """Edits the proposal by JSON Merge Patch. Null drops a trait, backstory or dialogues."""
        caller.require(Right.STEER)
        return await writer.run(lambda work: enrichment.edit(work, caller, agent_id, body.value))

    @routes.post("/accept")
    async def accept_enrichment(caller: Authenticated, agent_id: AgentPath) -> Agent:
        """Sets the proposed traits, and adds the backstory and the dialogues to the agent's."""
        caller.require(Right.STEER)
        return await presenter.one(
            await writer.run(lambda work: enrichment.accept(work, caller, agent_id))
        )

    @routes.delete("", status_code=204)
    async def discard_enrichment(caller: Authenticated, agent_id: AgentPath) -> None:
        caller.require(Right.STEER)

        async def discard(transaction: Transaction) -> None:
            proposal, _ = await enrichment.pending_proposal(transaction, caller, agent_id)
            transaction.delete(PROPOSALS, proposal)

        await writer.run(discard)

    return routes
