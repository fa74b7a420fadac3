"""Leases, for work that one replica at a time should do."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timedelta

from mien.models.base import Model, Time
from mien_shared.infra.retries import UnavailableError, run_periodically
from mien_shared.infra.store import Collection, Store, Transaction, Writer, fetch_pages
from mien_shared.infra.store.collection import BY_KEY

_TASK_LEASE_SECONDS = 10.0
_SECONDS_TO_HAND_BACK = 2.0


class _LeaseRow(Model):
    task: str
    holder: str
    until: Time


LEASES = Collection("leases", _LeaseRow, key=("task",), holds="plumbing")


class Lease:
    """Passes to another replica once its holder has been silent for `seconds`.

    A holder that is frozen can wake to find it gone, so the work must bear being done twice.
    """

    def __init__(self, writer: Writer, task: str, seconds: float) -> None:
        self._writer = writer
        self._task = task
        self._term = timedelta(seconds=seconds)
        self._holder = secrets.token_hex(8)
        self._until: datetime | None = None

    async def hold(self) -> bool:
        """Take or keep the lease if possible. It asks the store only once half a term is gone."""
        if self._until is None or self._writer.clock() > self._until - self._term / 2:
            self._until = await self._writer.run(self._claim)
        return self._until is not None

    @asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        """Renews it during long work, and at the end hands it back, so that nobody waits it out."""

        async def renew() -> None:
            if self._until:
                await self.hold()

        seconds = self._term.total_seconds() / 4
        renewing = asyncio.create_task(
            run_periodically(seconds, f"The lease of {self._task}", renew)
        )
        try:
            yield
        finally:
            renewing.cancel()
            with suppress(UnavailableError, TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_HAND_BACK):
                    await self._writer.run(self._hand_back)

    async def _hand_back(self, transaction: Transaction) -> None:
        tenure = await transaction.get(LEASES, self._task)
        if tenure and tenure.holder == self._holder:
            transaction.delete(LEASES, tenure)

    async def _claim(self, transaction: Transaction) -> datetime | None:
        tenure, now = await transaction.get(LEASES, self._task), transaction.now()
        if tenure and tenure.holder != self._holder and tenure.until > now:
            return None
        until = now + self._term
        transaction.put(LEASES, _LeaseRow(task=self._task, holder=self._holder, until=until))
        return until


async def run_under_lease(
    writer: Writer, task: str, seconds: float, step: Callable[[], Awaitable[bool | None]]
) -> None:
    """Every so often, on one replica, take steps for as long as they say that there is more."""
    lease = Lease(writer, f"{writer.service}/{task}", _TASK_LEASE_SECONDS)

    async def work() -> None:
        while await lease.hold() and await step():
            pass

    async with lease.kept():
        await run_periodically(seconds, f"The {task} task", work)


async def is_any_lease_held(store: Store, now: datetime) -> bool:
    """Every running service holds one, or has a replica that does."""
    pages = fetch_pages(store, LEASES, BY_KEY, ())
    return any([tenure.until > now async for page in pages for tenure in page])
