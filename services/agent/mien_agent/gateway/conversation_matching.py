"""Recognises a continued chat from its messages, for callers that send no conversation id."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from mien.models.base import Model
from mien_shared.infra.llm.messages import INSTRUCTING_ROLES, Message, digest_of, text_of
from mien_shared.infra.store import Collection, Store, fetch

_MOST_MATCHES = 8


class ChatDigests(NamedTuple):
    """Identifies a chat up to its last reply.

    Instructions are left out, as they often hold dates.
    """

    last_exchange: str
    """The digest of the last prompt and reply, for apps that send only their latest messages."""
    whole: str
    """The digest of every message, which tells apart one user's chats that end alike."""


class ConversationMatch(Model):
    """The conversations of one user that ended with the same exchange."""

    agent_id: str
    user_id: str
    last_exchange: str
    conversations: dict[str, str] = Field(default_factory=dict)
    """Conversation ids by the digest of the whole chat, the latest last."""

    def add(self, digests: ChatDigests, conversation_id: str) -> None:
        self.conversations.pop(digests.whole, None)
        self.conversations[digests.whole] = conversation_id
        self.conversations = dict(list(self.conversations.items())[-_MOST_MATCHES:])


CONVERSATION_MATCHES = Collection(
    "agent_threads",
    ConversationMatch,
    key=("agent_id", "user_id", "last_exchange"),
    holds="plumbing",
    agent_field="agent_id",
    user_field="user_id",
)


def digests_of(messages: Sequence[Message]) -> ChatDigests | None:
    """Returns None until the agent has answered a user, as an app's greeting is in every chat."""
    dialogue = [message for message in messages if message["role"] not in INSTRUCTING_ROLES]
    while dialogue and dialogue[-1]["role"] != "assistant":
        dialogue.pop()
    prompts = [message for message in dialogue if message["role"] == "user"]
    if not prompts:
        return None
    return ChatDigests(
        digest_of(map(_text_to_digest, (prompts[-1], dialogue[-1]))),
        digest_of(map(_text_to_digest, dialogue)),
    )


def _text_to_digest(message: Message) -> str:
    calls = message.get("tool_calls")
    calls = calls if isinstance(calls, list) else []
    ids = [str(call.get("id")) for call in calls if isinstance(call, dict)]
    return f"{message['role']}:{text_of(message.get('content'))}{''.join(ids)}"


async def find_conversation(
    store: Store, agent_id: str, user_id: str, messages: Sequence[Message]
) -> str | None:
    """Returns the id of the conversation that these messages continue, if one is known."""
    digests = digests_of(messages)
    match = digests and await fetch(
        store, CONVERSATION_MATCHES, agent_id, user_id, digests.last_exchange
    )
    if not digests or not match:
        return None
    return match.conversations.get(digests.whole) or next(reversed(match.conversations.values()))
