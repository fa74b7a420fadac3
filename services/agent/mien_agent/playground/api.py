"""Serves the routes under /api/agents/{agentId}/playground."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import Field

from mien.ids import new_id
from mien.models import Decision
from mien.models.base import Id, Model
from mien_agent.decisions.decider import Decider, DecisionContext
from mien_agent.gateway.proxy import Proxy, ProxyRequest
from mien_agent.gateway.recorder import Recorder
from mien_agent.providers.directory import ProviderDirectory
from mien_shared.infra.auth.callers import Caller, Right
from mien_shared.infra.llm import budgets
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.store import GroupCommit, Writer
from mien_shared.infra.web import AgentPath, Authenticated, JsonBody, api_router, takes
from mien_shared.problems import Problem
from mien_shared.validation import validated

_MOST_REPLY_TOKENS = 2048


class PlaygroundTurn(Model):
    conversation_id: Id | None = None


class PlaygroundMessage(Model):
    role: Literal["user", "assistant"]
    content: str = Field(max_length=16_000)


class PlaygroundChat(PlaygroundTurn):
    messages: list[PlaygroundMessage] = Field(min_length=1, max_length=20)


def router(
    writer: Writer, runtime: Runtime, decider: Decider, directory: ProviderDirectory
) -> APIRouter:
    routes = api_router("/api/agents/{agentId}/playground", "playground")
    recorder = Recorder(writer, keeps_text=runtime.settings.keeps_transcripts)
    commits = GroupCommit(writer, decider.decide)

    @routes.post("/chat", openapi_extra=takes(PlaygroundChat))
    async def playground_chat(
        caller: Authenticated, agent_id: AgentPath, body: JsonBody
    ) -> Response:
        """Streams a reply as the gateway does. Its feedback token rates as the agent's owner."""
        caller.require(Right.STEER)
        chat = validated(PlaygroundChat, body.value)
        pending = await decider.prepare(writer.reading(), _context(caller, agent_id, chat))
        upstreams = await directory.upstreams(pending.routes)
        request = {"messages": [dict(each) for each in chat.messages], "stream": True}
        if not caller.may(Right.SERVE):  # an owner spends the platform's money
            most = runtime.settings.playground_daily_budget
            if not await writer.run(
                lambda work: budgets.spend(work, "playground", {agent_id: most})
            ):
                detail = f"This agent has had its {most} playground replies for today"
                raise Problem(429, detail, retry_after=3600)
            request[upstreams[0].provider.length_parameter] = _MOST_REPLY_TOKENS
        return Proxy(runtime.llm, recorder, ProxyRequest(request, pending, upstreams))

    @routes.post("/decisions", openapi_extra=takes(PlaygroundTurn))
    async def playground_decision(
        caller: Authenticated, agent_id: AgentPath, body: JsonBody
    ) -> Decision:
        """Makes a playground decision and calls no model, so the style itself can be rated."""
        caller.require(Right.STEER)
        return await commits.submit(
            _context(caller, agent_id, validated(PlaygroundTurn, body.value))
        )

    return routes


def _context(caller: Caller, agent_id: str, request: PlaygroundTurn) -> DecisionContext:
    conversation_id = request.conversation_id or new_id("play")
    user_id = caller.owner_id or caller.id
    return DecisionContext(caller, agent_id, conversation_id, user_id, None, stands_for_owner=True)
