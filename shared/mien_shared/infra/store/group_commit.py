"""Implements group commit: requests that arrive during one journal write all share the next."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from mien.models.base import MAX_BATCH_ITEMS, MAX_BODY_BYTES
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.store.transaction import Transaction, Writer
from mien_shared.problems import Problem

In = TypeVar("In")
Out = TypeVar("Out")


@dataclass(frozen=True, slots=True)
class _Request(Generic[In, Out]):
    items: Sequence[In]
    size: int
    outcomes: asyncio.Future[list[Out | Problem]]


class GroupCommit(Generic[In, Out]):
    """Batches concurrent requests into shared transactions.

    `handle` must return one outcome for each item, in order. A `Problem` as an outcome refuses only
    that item.
    """

    def __init__(
        self,
        writer: Writer,
        handle: Callable[[Transaction, list[In]], Awaitable[list[Out | Problem]]],
    ) -> None:
        self._writer = writer
        self._handle = handle
        self._waiting: deque[_Request[In, Out]] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, item: In, size: int = 0) -> Out:
        """Returns the item's outcome once it is durable.

        `size` is about how many bytes it writes.
        """
        (outcome,) = await self.submit_many([item], size)
        if isinstance(outcome, Problem):
            raise outcome
        return outcome

    async def submit_many(self, items: Sequence[In], size: int = 0) -> list[Out | Problem]:
        """Commits the items together, and returns each one's outcome or `Problem`, in order."""
        request: _Request[In, Out] = _Request(
            items, size, asyncio.get_running_loop().create_future()
        )
        self._waiting.append(request)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await request.outcomes

    async def _drain(self) -> None:
        while self._waiting:
            group = self._next_group()
            try:
                await self._commit(group)
            except Exception as error:
                if isinstance(error, UnavailableError):
                    # The queued requests fail too, or each would wait out the same fault in turn.
                    group += self._waiting
                    self._waiting.clear()
                for request in group:
                    if not request.outcomes.done():
                        request.outcomes.set_exception(error)

    def _next_group(self) -> list[_Request[In, Out]]:
        group: list[_Request[In, Out]] = []
        count = size = 0
        while self._waiting and count < MAX_BATCH_ITEMS and size < MAX_BODY_BYTES:
            group.append(self._waiting.popleft())
            count += len(group[-1].items)
            size += group[-1].size
        return group

    async def _commit(self, group: list[_Request[In, Out]]) -> None:
        items = [item for request in group for item in request.items]
        outcomes = iter(
            await self._writer.run(lambda transaction: self._handle(transaction, items))
        )
        for request in group:
            own = [next(outcomes) for _ in request.items]
            if not request.outcomes.done():  # its caller may have been cancelled
                request.outcomes.set_result(own)
