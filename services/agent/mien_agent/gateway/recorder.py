"""The gateway's two writes: the decision before its id leaves, and the reply once it has ended."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from mien.models import Completion, Step
from mien_agent.decisions.decider import PendingDecision, load_episodes, record_decisions
from mien_agent.gateway.conversation_matching import CONVERSATION_MATCHES, ChatDigests, digests_of
from mien_agent.gateway.stream_accumulator import StreamAccumulator
from mien_agent.gateway.truncation import Truncator
from mien_agent.interactions.collections import INTERACTIONS, record
from mien_agent.providers.directory import Upstream
from mien_shared.infra.retries import retry_forever
from mien_shared.infra.store import GroupCommit, Transaction, Writer
from mien_shared.problems import Problem

log = logging.getLogger(__name__)

REASONING_STEP = "reasoning"
_SECONDS_A_CALLER_WAITS = 2.0
_SECONDS_TO_KEEP_TRYING = 60.0
_LONGEST_REMARK = 1000


@dataclass(frozen=True, slots=True)
class _FinishedReply:
    key: tuple[str, str]
    fields: dict[str, Any]
    trail: ChatDigests | None


class Recorder:
    def __init__(self, writer: Writer, *, keeps_text: bool) -> None:
        self._keeps_text = keeps_text
        self._openings = GroupCommit(writer, _open)
        self._closings = GroupCommit(writer, _close)
        self._under_way: set[asyncio.Task[None]] = set()

    async def open(self, draft: PendingDecision) -> None:
        """As `pending`, so that a reply which a crash cuts short is never learned from."""
        draft.interaction.ending = "pending"
        if not self._keeps_text:
            draft.interaction.redaction = draft.interaction.redaction or "retention"
        await self._openings.submit(draft)

    async def close(
        self,
        draft: PendingDecision,
        messages: list[dict[str, Any]],
        upstream: Upstream,
        said: StreamAccumulator,
    ) -> None:
        """Waits for the write, so that the chat's next request finds it, but not for an outage."""
        task = asyncio.create_task(self._write(_closing(draft, messages, upstream, said)))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        await asyncio.wait([task], timeout=_SECONDS_A_CALLER_WAITS)

    async def _write(self, closing: _FinishedReply) -> None:
        size = len(str(closing.fields))
        try:
            async with asyncio.timeout(_SECONDS_TO_KEEP_TRYING):
                await retry_forever("The gateway", partial(self._closings.submit, closing, size))
        except TimeoutError:
            log.error("The transcript of %s could not be stored", closing.key[1])


def _closing(
    draft: PendingDecision,
    messages: list[dict[str, Any]],
    upstream: Upstream,
    said: StreamAccumulator,
) -> _FinishedReply:
    fit = Truncator()
    fields: dict[str, Any] = {
        "messages": fit.messages(messages),
        "reply": fit.reply(said.text),
        "ending": said.ending,
    }
    if said.reasoning:
        fields["steps"] = [Step(id=REASONING_STEP, text=fit.text(said.reasoning))]
    fields["completion"] = Completion(
        provider=upstream.provider.id,
        model=upstream.endpoint.model,
        finish_reason=said.finish_reason and fit.text(said.finish_reason, _LONGEST_REMARK),
        tool_calls=fit.tool_calls(said.tool_calls),
        prompt_tokens=said.usage.get("prompt_tokens"),
        completion_tokens=said.usage.get("completion_tokens"),
        error=said.error and Truncator().text(said.error, _LONGEST_REMARK),
        is_abridged=fit.has_cut,
    )
    reply = {"role": "assistant", "content": said.text, "tool_calls": said.tool_calls}
    trail = digests_of([*messages, reply]) if said.text or said.tool_calls else None
    return _FinishedReply(
        (draft.interaction.agent_id, draft.interaction.interaction_id), fields, trail
    )


async def _open(
    transaction: Transaction, drafts: Sequence[PendingDecision]
) -> list[Problem | None]:
    await load_episodes(transaction, [draft.episode for draft in drafts])
    for draft in drafts:
        await record_decisions(transaction, draft)
    return [None] * len(drafts)


async def _close(
    transaction: Transaction, closings: Sequence[_FinishedReply]
) -> list[Problem | None]:
    await transaction.load(INTERACTIONS, [closing.key for closing in closings])
    for closing in closings:
        if (opened := await transaction.get(INTERACTIONS, *closing.key)) is None:
            continue  # the caller was given a 503, and no id
        changes = closing.fields | {"revision": opened.revision + 1}
        if opened.steps:  # the app has reported its own meanwhile
            changes["steps"] = opened.steps + closing.fields.get("steps", [])
        record(transaction, opened.model_copy(update=changes))
        if closing.trail and opened.user_id and opened.conversation_id:
            key = (opened.agent_id, opened.user_id, closing.trail.last_exchange)
            (await transaction.edit(CONVERSATION_MATCHES, *key)).add(
                closing.trail, opened.conversation_id
            )
    return [None] * len(closings)
