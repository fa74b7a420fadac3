"""Finding and removing the transcripts that hold an erased user's words.

Those are the ones that name the user, those with no user in a conversation that the user spoke in
or rated, those with no user that are an earlier or later turn of the same chat, and other users'
that repeat one of the user's messages.
"""

from dataclasses import dataclass, field
from functools import partial

from pydantic_core import to_json

from mien.models import Redaction
from mien_agent.choices.collections import CHOICES
from mien_agent.interactions.collections import INTERACTIONS, record
from mien_shared.events.states import InteractionState
from mien_shared.infra.erasure.sweep import Sweep, delete_all
from mien_shared.infra.erasure.tombstones import Tombstones
from mien_shared.infra.llm.messages import digest_of, text_of
from mien_shared.infra.lookups import FeedbackBy
from mien_shared.infra.store import Transaction, fetch_pages
from mien_shared.infra.store.collection import BY_KEY

_SHORTEST_QUOTE = 12
"""A shorter message, such as "yes", turns up in others' words by chance."""
Place = tuple[str, str]
"""An agent's id, and the id of a conversation, an episode or an interaction."""


@dataclass
class _Involvement:
    erased: Tombstones
    places: set[Place] = field(default_factory=set)
    said: dict[Place, set[str]] = field(default_factory=dict)
    """Their messages, by conversation."""
    turns: set[Place] = field(default_factory=set)
    """Each turn of their anonymous chats, by `_turns_of`. No conversation id may join those."""
    last_turns: set[Place] = field(default_factory=set)

    def is_theirs(self, one: InteractionState) -> bool:
        if one.user_id or one.redaction == "erasure":
            return self.erased.user(one.user_id)
        ids = (one.interaction_id, one.conversation_id, one.draw and one.draw.episode_id)
        return any((one.agent_id, id_) in self.places for id_ in ids)

    def is_in_their_chat(self, one: InteractionState) -> bool:
        if not self.turns or one.user_id or not (turns := _turns_of(one)):
            return False
        return turns[-1] in self.turns or not self.last_turns.isdisjoint(turns)

    def note(self, one: InteractionState) -> None:
        if not one.user_id and self.is_theirs(one) and (turns := _turns_of(one)):
            self.turns.update(turns)
            self.last_turns.add(turns[-1])
        if one.conversation_id and self.is_theirs(one):
            self.places.add(chat := (one.agent_id, one.conversation_id))
            prompts = [each for each in one.messages or () if each["role"] == "user"]
            self.said.setdefault(chat, set()).update(
                filter(None, (text_of(each.get("content")).strip() for each in prompts[-1:]))
            )

    def is_quoting_them(self, one: InteractionState) -> bool:
        said = self.said.get((one.agent_id, one.conversation_id or ""))
        if not said or one.redaction or not one.user_id or self.is_theirs(one):
            return False
        earlier = [text_of(each.get("content")).strip() for each in (one.messages or [])[:-1]]
        whole = one.model_dump_json()
        return any(
            text in earlier
            or (len(text) >= _SHORTEST_QUOTE and to_json(text)[1:-1].decode() in whole)
            for text in said
        )


def _turns_of(one: InteractionState) -> list[Place]:
    """A digest of the chat so far at each reply, once the user has said more than a greeting."""
    turns, digest, characters = [], "", 0
    for message in [*(one.messages or ()), {"role": "assistant", "content": one.reply}]:
        if message["role"] in ("user", "assistant"):
            text = text_of(message.get("content"))
            digest = digest_of([digest, text])
            characters += len(text) * (message["role"] == "user")
            if message["role"] == "assistant" and characters >= _SHORTEST_QUOTE:
                turns.append((one.agent_id, digest))
    return turns


async def erase_transcripts(sweep: Sweep, feedback_by: FeedbackBy) -> None:
    """Their own go last, so that a pass which is interrupted still finds the rest by them."""
    store, found = sweep.writer.store, _Involvement(sweep.erased)
    async for vote in feedback_by(store, sweep.erased):
        if vote.source not in ("reviewer", "judge"):  # they rate only other people's chats
            ids = (vote.interaction_id, vote.episode_id, vote.conversation_id)
            found.places |= {(vote.agent_id, id_) for id_ in ids if id_}
    async for page in fetch_pages(store, INTERACTIONS, BY_KEY, ()):
        for one in page:
            found.note(one)
    await sweep.each(INTERACTIONS, found.is_quoting_them, partial(_redact, "quotation"))
    await sweep.each(
        INTERACTIONS,
        lambda one: found.is_in_their_chat(one) and not found.is_theirs(one),
        partial(_redact, "erasure"),
    )
    await sweep.each(
        INTERACTIONS,
        lambda one: not one.user_id and found.is_theirs(one),
        partial(_redact, "erasure"),
    )
    await sweep.of_users(INTERACTIONS, partial(_redact, "erasure"))


async def _redact(why: Redaction, transaction: Transaction, found: list[InteractionState]) -> None:
    """The fact of a reply stays, since others may have rated it and it counts as traffic."""
    for one in found:
        keys = [(one.agent_id, one.interaction_id, id_) for id_ in one.choices or ()]
        await transaction.load(CHOICES, keys)
        choices = [await transaction.get(CHOICES, *key) for key in keys]
        await delete_all(CHOICES, transaction, list(filter(None, choices)))
        one.revision, one.redaction = one.revision + 1, why
        record(transaction, one)
