"""Implements the outbox: events are stored with the writes that caused them, then sent to Kafka."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from mien.ids import new_id, time_of
from mien.models.base import Model
from mien_shared.events.envelope import Message
from mien_shared.infra.bus.protocol import Bus
from mien_shared.infra.bus.wakeup import Wakeup
from mien_shared.infra.leases import Lease
from mien_shared.infra.retries import retry_forever
from mien_shared.infra.store import Collection, Store, Writer
from mien_shared.infra.store.collection import BY_KEY, key_range
from mien_shared.infra.store.protocol import ConflictError, Write
from mien_shared.infra.store.reads import scan_all

_ROW_BYTES = 1024 * 1024
_ROWS_PER_SEND = 100
_POLL_SECONDS = 0.1
_LINGER_SECONDS = 0.02
_LEASE_SECONDS = 4.0


class _OutboxRow(Model):
    """Several events from one commit. A row for each would double the writes on the hot path."""

    sender: str
    id: str
    events: list[tuple[str, str, str]]

    def messages(self) -> list[Message]:
        return [Message(topic, key, body.encode(), self.sender) for topic, key, body in self.events]


OUTBOX = Collection("outbox", _OutboxRow, key=("sender", "id"), holds="plumbing")


def _to_rows(messages: Sequence[Message]) -> Iterator[_OutboxRow]:
    """Groups messages into rows, each from one sender and of about `_ROW_BYTES` at most."""
    row, size = None, 0
    for message in messages:
        if row is None or size > _ROW_BYTES or message.sender != row.sender:
            if row:
                yield row
            row, size = _OutboxRow(sender=message.sender, id=new_id("p"), events=[]), 0
        row.events.append((message.topic, message.key, message.body.decode()))
        size += len(message.body)
    if row:
        yield row


async def count_unsent(store: Store) -> int:
    return sum([len(OUTBOX.read(row.text).events) async for row in scan_all(store, OUTBOX, BY_KEY)])


async def oldest_unsent(store: Store, sender: str) -> datetime | None:
    """Returns when the sender's oldest unsent event was stored, or None if all are sent."""
    rows, _ = await store.scan(OUTBOX, BY_KEY, key_range(sender), 1)
    return time_of(OUTBOX.read(rows[0].text).id) if rows else None


class Outbox:
    """Adds events to a commit, and relays them to the bus afterwards."""

    def __init__(self) -> None:
        self._wakeups: dict[str, Wakeup] = defaultdict(Wakeup)

    def pack(self, messages: Sequence[Message]) -> list[Write]:
        """Returns the writes that store these events. Call `announce` once they are committed."""
        return [
            Write(OUTBOX, OUTBOX.key_of(row), 0, row.model_dump_json(), {})
            for row in _to_rows(messages)
        ]

    def announce(self, messages: Sequence[Message]) -> None:
        """Wakes this process's relay, so that the events don't wait for its next poll."""
        for sender in {message.sender for message in messages}:
            self._wakeups[sender].notify()

    async def relay(self, writer: Writer, bus: Bus) -> None:
        """Sends a service's events to the bus, oldest first, until cancelled.

        Only one replica does so at a time. Two could send an old revision after a newer one, and
        compaction would then keep the old.
        """
        service = writer.service
        lease = Lease(writer, f"outbox/{service}", _LEASE_SECONDS)

        async def step() -> None:
            if not await lease.hold():
                await asyncio.sleep(_LEASE_SECONDS / 8)
            elif await _send_oldest(writer.store, bus, service):
                await asyncio.sleep(_LINGER_SECONDS)
            else:
                await self._wakeups[service].wait(_POLL_SECONDS)

        async with lease.kept():
            while True:
                await retry_forever(f"The {service} outbox", step)


async def _send_oldest(store: Store, bus: Bus, sender: str) -> bool:
    rows, _ = await store.scan(OUTBOX, BY_KEY, key_range(sender), _ROWS_PER_SEND)
    if not rows:
        return False
    await bus.publish([message for row in rows for message in OUTBOX.read(row.text).messages()])
    try:
        await store.commit([Write(OUTBOX, row.key, row.revision, None, {}) for row in rows], [])
    except ConflictError:
        await asyncio.sleep(_LEASE_SECONDS / 8)  # the lease has passed on; its holder clears them
    return True
