"""Stored questions for a model about a turn. A consumer files them, since it never calls one."""

import asyncio
import logging
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Generic, Protocol, TypeVar

from mien.models.base import Model, Time
from mien_feedback.turns.turns import TURNS
from mien_shared.infra.llm import budgets
from mien_shared.infra.llm.client import LlmError, UnbilledError
from mien_shared.infra.llm.structured_output import MalformedAnswerError
from mien_shared.infra.retries import retry_forever, run_periodically
from mien_shared.infra.store import Collection, Transaction, Writer, fetch_page

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")

_AT_ONCE = 4
_POLL_SECONDS = 0.5
_TRIES_AFTER_NONSENSE = 2
_FIRST_PAUSE = timedelta(seconds=5)
_GRACE = timedelta(seconds=30)


class LlmTask(Model):
    purpose: str
    agent_id: str
    interaction_id: str
    next_interaction_id: str | None = None
    due_at: Time
    tries: int = 0

    @property
    def key(self) -> tuple[str, str, str]:
        return self.agent_id, self.interaction_id, self.purpose


LLM_TASKS = Collection(
    "feedback_errands",
    LlmTask,
    key=("agent_id", "interaction_id", "purpose"),
    holds="plumbing",
    indexes={"due": ("purpose", "due_at")},
    agent_field="agent_id",
)


class OverBudgetError(Exception):
    pass


class TaskKind(Protocol[Answer]):
    name: str
    timeout: float
    most_tries: int

    async def budgets(self, transaction: Transaction, errand: LlmTask) -> Mapping[str, int]: ...

    async def ask(self, reading: Transaction, errand: LlmTask) -> Answer:
        """Nothing that is written to `reading` is kept."""

    async def succeed(self, transaction: Transaction, errand: LlmTask, answer: Answer) -> None: ...

    async def fail(
        self, transaction: Transaction, errand: LlmTask, error: Exception, *, is_final: bool
    ) -> None: ...

    async def drop(self, transaction: Transaction, errand: LlmTask) -> None:
        """Its text has been erased, or has passed its retention."""


class LlmTaskRunner(Generic[Answer]):
    """Claims an errand by moving its date, so one that a crash interrupts comes due again."""

    def __init__(self, writer: Writer, purpose: TaskKind[Answer]) -> None:
        self._writer = writer
        self._purpose = purpose
        self._name = f"The {purpose.name} queue"

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(_AT_ONCE):
                group.create_task(run_periodically(_POLL_SECONDS, self._name, self._run_those_due))

    async def _run_those_due(self) -> None:
        store, prefix = self._writer.store, (self._purpose.name,)
        while True:
            earliest, _ = await fetch_page(store, LLM_TASKS, "due", prefix, limit=1)
            if not earliest or earliest[0].due_at > self._writer.clock():
                return
            if errand := await self._writer.run(partial(self._claim, earliest[0].key)):
                await self._run_one(errand)

    async def _claim(self, key: tuple[str, str, str], transaction: Transaction) -> LlmTask | None:
        errand, purpose = await transaction.get(LLM_TASKS, *key), self._purpose
        if errand is None or errand.due_at > transaction.now():
            return None
        if not await _has_its_text(transaction, errand):
            transaction.delete(LLM_TASKS, errand)
            await purpose.drop(transaction, errand)
            return None
        allowed = await purpose.budgets(transaction, errand)
        if not await budgets.spend(transaction, purpose.name, allowed):
            transaction.delete(LLM_TASKS, errand)
            await purpose.fail(transaction, errand, OverBudgetError(), is_final=True)
            return None
        errand.tries += 1
        errand.due_at = transaction.now() + timedelta(seconds=purpose.timeout) + _GRACE
        transaction.put(LLM_TASKS, errand)
        return errand

    async def _run_one(self, errand: LlmTask) -> None:
        if not await _has_its_text(reading := self._writer.reading(), errand):
            return
        try:
            settle = partial(self._succeed, errand, await self._purpose.ask(reading, errand))
        except LlmError as error:
            log.warning("%s: the model %s", self._name, error.unquoted)
            settle = partial(self._fail, errand, error)
        await retry_forever(self._name, partial(self._writer.run, settle))

    async def _succeed(self, errand: LlmTask, answer: Answer, transaction: Transaction) -> None:
        if await _is_still_wanted(transaction, errand):
            transaction.delete(LLM_TASKS, errand)
            await self._purpose.succeed(transaction, errand, answer)

    async def _fail(self, errand: LlmTask, error: LlmError, transaction: Transaction) -> None:
        purpose = self._purpose
        if not await _is_still_wanted(transaction, errand):
            return
        if isinstance(error, UnbilledError):
            await budgets.refund(
                transaction, purpose.name, *await purpose.budgets(transaction, errand)
            )
        most = (
            _TRIES_AFTER_NONSENSE if isinstance(error, MalformedAnswerError) else purpose.most_tries
        )
        is_final = errand.tries >= min(most, purpose.most_tries)
        if is_final:
            transaction.delete(LLM_TASKS, errand)
        else:
            due_at = transaction.now() + _FIRST_PAUSE * 4 ** (errand.tries - 1)
            transaction.put(LLM_TASKS, errand.model_copy(update={"due_at": due_at}))
        await purpose.fail(transaction, errand, error, is_final=is_final)


async def _has_its_text(transaction: Transaction, errand: LlmTask) -> bool:
    ids = filter(None, (errand.interaction_id, errand.next_interaction_id))
    turns = [await transaction.get(TURNS, errand.agent_id, id_) for id_ in ids]
    return all(turn and turn.history for turn in turns)


async def _is_still_wanted(transaction: Transaction, errand: LlmTask) -> bool:
    """One whose text has gone meanwhile is dropped when it is next due."""
    is_filed = await transaction.get(LLM_TASKS, *errand.key) is not None
    return is_filed and await _has_its_text(transaction, errand)
