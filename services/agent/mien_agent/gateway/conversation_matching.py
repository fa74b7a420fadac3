"""Recognising a continued chat from its messages, for callers that name no conversation."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from mien.models.base import Model
from mien_shared.infra.llm.messages import INSTRUCTING_ROLES, Message, digest_of, text_of
from mien_shared.infra.store import Collection, Store, fetch

_MOST_LOOKALIKES = 8


class ChatDigests(NamedTuple):
    """Digests of a chat up to its last reply. Instructions are left out: they often hold dates."""

    last_exchange: str
    """Finds the chat even when the app sends only its latest messages."""
    whole: str
    """Tells apart one user's chats that end alike."""


class ConversationMatch(Model):
    agent_id: str
    user_id: str
    last_exchange: str
    conversations: dict[str, str] = Field(default_factory=dict)
    """By the digest of the whole, the latest last."""

    def add(self, trail: ChatDigests, conversation_id: str) -> None:
        self.conversations.pop(trail.whole, None)
        self.conversations[trail.whole] = conversation_id
        self.conversations = dict(list(self.conversations.items())[-_MOST_LOOKALIKES:])


CONVERSATION_MATCHES = Collection(
    "agent_threads",
    ConversationMatch,
    key=("agent_id", "user_id", "last_exchange"),
    holds="plumbing",
    agent_field="agent_id",
    user_field="user_id",
)


def digests_of(messages: Sequence[Message]) -> ChatDigests | None:
    """None until the agent has answered a user: a greeting of the app's own is in every chat."""
    said = [message for message in messages if message["role"] not in INSTRUCTING_ROLES]
    while said and said[-1]["role"] != "assistant":
        said.pop()
    prompts = [message for message in said if message["role"] == "user"]
    if not prompts:
        return None
    return ChatDigests(digest_of(map(_gist, (prompts[-1], said[-1]))), digest_of(map(_gist, said)))


def _gist(message: Message) -> str:
    calls = message.get("tool_calls")
    calls = calls if isinstance(calls, list) else []
    ids = [str(call.get("id")) for call in calls if isinstance(call, dict)]
    return f"{message['role']}:{text_of(message.get('content'))}{''.join(ids)}"


async def find_conversation(
    store: Store, agent_id: str, user_id: str, messages: Sequence[Message]
) -> str | None:
    trail = digests_of(messages)
    thread = trail and await fetch(
        store, CONVERSATION_MATCHES, agent_id, user_id, trail.last_exchange
    )
    if not trail or not thread:
        return None
    return thread.conversations.get(trail.whole) or next(reversed(thread.conversations.values()))
