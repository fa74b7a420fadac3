"""Serves the route that says whether to ask for feedback."""

from fastapi import APIRouter

from mien.ids import issuing_agent
from mien.models import Ask, AskRequest
from mien_feedback.asking import policy
from mien_feedback.asking.activity import (
    CONVERSATION_ACTIVITY,
    USER_ACTIVITY,
    ConversationActivity,
    UserActivity,
)
from mien_feedback.intake.agents import agent_for
from mien_feedback.intake.submissions import check_is_undamaged
from mien_feedback.turns.turns import TURNS
from mien_shared.infra.auth.callers import Caller, Right
from mien_shared.infra.erasure.tombstones import is_erased
from mien_shared.infra.store import Store, Transaction, Writer, fetch_when
from mien_shared.infra.web import Authenticated, JsonBody, api_router, takes
from mien_shared.problems import Problem
from mien_shared.validation import validated


def router(writer: Writer) -> APIRouter:
    routes = api_router("/api/feedback/ask", "feedback")

    @routes.post("", openapi_extra=takes(AskRequest))
    async def should_ask(caller: Authenticated, body: JsonBody) -> Ask:
        """Says whether to ask for feedback now.

        A yes counts as having asked. Feedback that a user volunteers is accepted either way.
        """
        if caller.token is None:
            caller.require(Right.SERVE)
        request = validated(AskRequest, body.value)
        await check_is_undamaged(writer.store, "interactionId", request.interaction_id or "")
        conversation_id, user_id = _conversation_and_user(request, caller)
        named_agent = request.agent_id or issuing_agent(request.interaction_id)
        agent = await agent_for(writer.store, caller, named_agent)
        agent_id, key = agent.agent_id, (agent.agent_id, conversation_id)
        if request.interaction_id:
            await _wait_until_counted(writer.store, *key, request.interaction_id)

        async def work(transaction: Transaction) -> Ask:
            chat = await transaction.get(CONVERSATION_ACTIVITY, *key)
            chat = chat or ConversationActivity(agent_id=agent_id, conversation_id=conversation_id)
            user = None
            if known_user_id := user_id or chat.user_id:
                if await is_erased(transaction, "user", known_user_id):
                    return Ask(ask=False, form=None, reason="The user was erased")
                user = await transaction.get(USER_ACTIVITY, agent_id, known_user_id)
                user = user or UserActivity(agent_id=agent_id, user_id=known_user_id)
            answer = policy.decide(agent.asking, request, chat, user, transaction.now())
            if answer.ask:
                transaction.put(CONVERSATION_ACTIVITY, chat)
            if answer.ask and user:
                transaction.put(USER_ACTIVITY, user)
            return answer

        return await writer.run(work)

    return routes


def _conversation_and_user(request: AskRequest, caller: Caller) -> tuple[str, str | None]:
    if token := caller.token:
        if request.conversation_id not in (None, token.conversation_id):
            raise Problem(403, "conversationId: this token is for another conversation")
        if request.user_id not in (None, token.user_id):
            raise Problem(403, "userId: this token is for another user; leave it out")
        return token.conversation_id, token.user_id
    if request.conversation_id is None:
        raise Problem(422, "conversationId: required, unless a feedback token tells it")
    return request.conversation_id, request.user_id


async def _wait_until_counted(
    store: Store, agent_id: str, conversation_id: str, interaction_id: str
) -> None:
    """Waits briefly for the consumer to count this reply, so that the answer includes it."""
    if issuing_agent(interaction_id):  # decisions' ids rise
        key = (agent_id, conversation_id)
        await fetch_when(
            store, CONVERSATION_ACTIVITY, key, lambda chat: chat.newest_decision >= interaction_id
        )
    else:
        await fetch_when(store, TURNS, (agent_id, interaction_id), lambda turn: turn.revision > 0)
