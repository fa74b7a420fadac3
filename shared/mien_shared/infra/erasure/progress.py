"""Each service's part in an erasure, from its request until nothing more is found."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from mien.models import Erasure
from mien.models.base import Model, Time
from mien_shared.infra.artifacts import ArtifactError
from mien_shared.infra.erasure.sweep import Sweep
from mien_shared.infra.erasure.tombstones import ERASURES, PURGES, Tombstones
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.store import Collection, Store, Transaction, Writer, fetch, fetch_pages
from mien_shared.infra.store.collection import BY_KEY

log = logging.getLogger(__name__)

Eraser = Callable[[Sweep], Awaitable[None]]
"""It must bear being stopped at any point and run again."""
IN_TURN = ("agent", "feedback", "learning")
"""Each hears from those before it which replies were the user's, and which words to drop."""
POLL_SECONDS = 0.25
_NOT_AWAITED = "trainer"
"""An install may have none, and its rows hold nothing of a user's."""
_ERASURES_A_SWEEP = 1000
_WRITES_UNDER_WAY = timedelta(seconds=1)
"""A write that was checked just before the tombstone can land this much later."""
_RETRY_AFTER = timedelta(seconds=30)
_STUCK_AFTER = timedelta(minutes=15)


class _ScrubError(Exception):
    """It holds up writes while it runs, so it must not be tried again at once."""


class ErasureTask(Model):
    service: str
    erasure_id: str
    is_purge: bool = False
    assigned_at: Time | None = None
    retry_at: Time | None = None
    """Set once it has failed. It is then tried alone, so that it holds up no other."""

    @property
    def id(self) -> str:
        return f"purge of {self.erasure_id}" if self.is_purge else self.erasure_id

    @property
    def records(self) -> Collection[Erasure]:
        return PURGES if self.is_purge else ERASURES


ERASURE_TASKS = Collection("erasure_duties", ErasureTask, key=("service", "id"), holds="plumbing")


async def begin(
    transaction: Transaction, erasure: Erasure, records: Collection[Erasure] = ERASURES
) -> None:
    erasure.waits_for, is_purge = list(IN_TURN), records is PURGES
    save(transaction, erasure, records)
    # A trainer that came to a purge late would take the new agent's jobs for the old one's.
    for service in (IN_TURN[0],) if is_purge else (IN_TURN[0], _NOT_AWAITED):
        await transaction.replace(
            ERASURE_TASKS,
            ErasureTask(
                service=service,
                erasure_id=erasure.id,
                is_purge=is_purge,
                assigned_at=transaction.now(),
            ),
        )


def save(
    transaction: Transaction, erasure: Erasure, records: Collection[Erasure] = ERASURES
) -> None:
    if erasure.waits_for:
        erasure.state = "erasing"
    else:
        erasure.state = "replacing models" if erasure.serving_models else "done"
    transaction.put(records, erasure)


@dataclass(frozen=True)
class ErasureWorker:
    writer: Writer
    erase: Eraser
    catch_up: Callable[[str], Awaitable[bool]] | None = None
    """None while no service is running, as in a restore."""
    scrub: Callable[[], Awaitable[None]] | None = None
    """Clears deleted text out of the store's files, once the last service is through."""

    async def step(self) -> bool:
        """Sweep for the erasures that wait for this service, and say whether there were any."""
        service, now = self.writer.service, self.writer.clock()
        pages = fetch_pages(self.writer.store, ERASURE_TASKS, BY_KEY, (service,))
        due = [one async for page in pages for one in page if (one.retry_at or now) <= now]
        if not due:
            return False
        if self.catch_up and service in IN_TURN[1:] and not await self.catch_up(service):
            return False
        fresh = [one for one in due if not one.retry_at]
        together = [one for one in fresh if one.is_purge == fresh[0].is_purge][:_ERASURES_A_SWEEP]
        await self._carry_out(together or due[:1])
        return True

    async def _carry_out(self, duties: list[ErasureTask]) -> None:
        rows = Counter[str]()
        try:
            await self._sweep(duties, rows)
        except UnavailableError:
            raise
        except Exception as error:
            is_bug = not isinstance(error, ArtifactError | _ScrubError)
            reason = "A bug in Mien. The server's log has the details" if is_bug else str(error)
            log.warning("An erasure is stuck: %s", reason, exc_info=is_bug)
            await self.writer.run(partial(_put_off, duties, rows, reason))
        else:
            await self.writer.run(partial(_close, duties, rows))

    async def _sweep(self, duties: list[ErasureTask], rows: Counter[str]) -> None:
        service, is_purge = self.writer.service, duties[0].is_purge
        erased = Tombstones(frozenset(duty.erasure_id for duty in duties))
        if service == IN_TURN[0] and self.catch_up:
            await asyncio.sleep(_WRITES_UNDER_WAY.total_seconds())
        while True:
            sweep = Sweep(self.writer, erased, is_purge)
            try:
                await self.erase(sweep)
            finally:
                rows += sweep.rows
            if not sweep.rows.total():
                break
        if self.scrub and service == IN_TURN[-1] and not is_purge:
            try:
                await self.scrub()
            except UnavailableError as error:
                raise _ScrubError(
                    f"Its rows are gone, and their traces are not: {error}"
                ) from error


async def _erasures_of(
    transaction: Transaction, duties: list[ErasureTask], rows: Counter[str]
) -> list[tuple[ErasureTask, Erasure]]:
    records, found = duties[0].records, []
    await transaction.load(records, [(duty.erasure_id,) for duty in duties])
    for duty in await transaction.refresh(ERASURE_TASKS, duties):
        erasure = await transaction.edit(records, duty.erasure_id)
        erasure.rows = dict(rows + Counter(erasure.rows))
        found.append((duty, erasure))
    return found


async def _put_off(
    duties: list[ErasureTask], rows: Counter[str], reason: str, transaction: Transaction
) -> None:
    """Where several failed together, any of them may be the cause, so each is tried at once."""
    for duty, erasure in await _erasures_of(transaction, duties, rows):
        duty.retry_at = transaction.now()
        if len(duties) == 1:
            duty.retry_at, erasure.failure = duty.retry_at + _RETRY_AFTER, reason
        transaction.put(ERASURE_TASKS, duty)


async def _close(duties: list[ErasureTask], rows: Counter[str], transaction: Transaction) -> None:
    for duty, erasure in await _erasures_of(transaction, duties, rows):
        transaction.delete(ERASURE_TASKS, duty)
        erasure.waits_for = [name for name in erasure.waits_for if name != duty.service]
        erasure.failure = None
        save(transaction, erasure, duty.records)
        if erasure.waits_for and duty.service != _NOT_AWAITED:
            following = {
                "service": erasure.waits_for[0],
                "assigned_at": transaction.now(),
                "retry_at": None,
            }
            await transaction.replace(ERASURE_TASKS, duty.model_copy(update=following))


async def stuck_erasures(store: Store, now: datetime) -> dict[str, str]:
    """A sentence on each that has failed or waited long, by its id."""
    stuck = {}
    for service in IN_TURN:
        pages = fetch_pages(store, ERASURE_TASKS, BY_KEY, (service,))
        for duty in [one async for page in pages for one in page]:
            cause = None
            if duty.retry_at and (erasure := await fetch(store, duty.records, duty.erasure_id)):
                cause = erasure.failure
            if not cause and duty.assigned_at and duty.assigned_at < now - _STUCK_AFTER:
                cause = f"it has waited over 15 minutes for the {service} service"
            if cause:
                stuck[duty.erasure_id] = f"The erasure {duty.erasure_id} is stuck: {cause}"
    return stuck
