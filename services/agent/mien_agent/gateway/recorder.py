"""Makes the gateway's two writes: the decision before any answer, and the reply once it ends."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from mien.models import Completion, Step
from mien_agent.decisions.decider import PendingDecision, load_episodes, record_decision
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
_LONGEST_DETAIL = 1000


@dataclass(frozen=True, slots=True)
class _FinishedReply:
    key: tuple[str, str]
    fields: dict[str, Any]
    digests: ChatDigests | None


class Recorder:
    def __init__(self, writer: Writer, *, keeps_text: bool) -> None:
        self._keeps_text = keeps_text
        self._decisions = GroupCommit(writer, _write_decisions)
        self._replies = GroupCommit(writer, _write_replies)
        self._writes: set[asyncio.Task[None]] = set()

    async def record_pending(self, pending: PendingDecision) -> None:
        """Stores the decision as `pending`, so a reply cut off by a crash teaches nothing."""
        pending.interaction.ending = "pending"
        if not self._keeps_text:
            pending.interaction.redaction = pending.interaction.redaction or "retention"
        await self._decisions.submit(pending)

    async def record_reply(
        self,
        pending: PendingDecision,
        messages: list[dict[str, Any]],
        upstream: Upstream,
        accumulator: StreamAccumulator,
    ) -> None:
        """Stores the transcript, and waits for that so the chat's next request can find it.

        During an outage it waits only briefly, and the write goes on in the background.
        """
        task = asyncio.create_task(
            self._write(_finished_reply(pending, messages, upstream, accumulator))
        )
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)
        await asyncio.wait([task], timeout=_SECONDS_A_CALLER_WAITS)

    async def _write(self, finished: _FinishedReply) -> None:
        size = len(str(finished.fields))
        try:
            async with asyncio.timeout(_SECONDS_TO_KEEP_TRYING):
                await retry_forever("The gateway", partial(self._replies.submit, finished, size))
        except TimeoutError:
            log.error("The transcript of %s could not be stored", finished.key[1])


def _finished_reply(
    pending: PendingDecision,
    messages: list[dict[str, Any]],
    upstream: Upstream,
    accumulator: StreamAccumulator,
) -> _FinishedReply:
    """Builds the fields to store, truncated to fit one record."""
    truncator = Truncator()
    fields: dict[str, Any] = {
        "messages": truncator.messages(messages),
        "reply": truncator.reply(accumulator.text),
        "ending": accumulator.ending,
    }
    if accumulator.reasoning:
        fields["steps"] = [Step(id=REASONING_STEP, text=truncator.text(accumulator.reasoning))]
    fields["completion"] = Completion(
        provider=upstream.provider.id,
        model=upstream.endpoint.model,
        finish_reason=accumulator.finish_reason
        and truncator.text(accumulator.finish_reason, _LONGEST_DETAIL),
        tool_calls=truncator.tool_calls(accumulator.tool_calls),
        prompt_tokens=accumulator.usage.get("prompt_tokens"),
        completion_tokens=accumulator.usage.get("completion_tokens"),
        error=accumulator.error and Truncator().text(accumulator.error, _LONGEST_DETAIL),
        is_abridged=truncator.has_cut,
    )
    reply = {"role": "assistant", "content": accumulator.text, "tool_calls": accumulator.tool_calls}
    digests = digests_of([*messages, reply]) if accumulator.text or accumulator.tool_calls else None
    return _FinishedReply(
        (pending.interaction.agent_id, pending.interaction.interaction_id), fields, digests
    )


async def _write_decisions(
    transaction: Transaction, decisions: Sequence[PendingDecision]
) -> list[Problem | None]:
    await load_episodes(transaction, [pending.episode for pending in decisions])
    for pending in decisions:
        await record_decision(transaction, pending)
    return [None] * len(decisions)


async def _write_replies(
    transaction: Transaction, replies: Sequence[_FinishedReply]
) -> list[Problem | None]:
    await transaction.load(INTERACTIONS, [finished.key for finished in replies])
    for finished in replies:
        if (stored := await transaction.get(INTERACTIONS, *finished.key)) is None:
            continue  # the caller was given a 503, and no id
        changes = finished.fields | {"revision": stored.revision + 1}
        if stored.steps:  # the app has reported its own meanwhile
            changes["steps"] = stored.steps + finished.fields.get("steps", [])
        record(transaction, stored.model_copy(update=changes))
        if finished.digests and stored.user_id and stored.conversation_id:
            key = (stored.agent_id, stored.user_id, finished.digests.last_exchange)
            (await transaction.edit(CONVERSATION_MATCHES, *key)).add(
                finished.digests, stored.conversation_id
            )
    return [None] * len(replies)
