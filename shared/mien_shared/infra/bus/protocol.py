"""The interface of a bus. `tests/shared/test_bus.py` checks both implementations against it."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import NamedTuple, Protocol

from mien.models import Backlog
from mien_shared.events.envelope import Message

POLL_RECORDS = 500


class Delivery(NamedTuple):
    """One record from the bus, with its position."""

    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    body: bytes | None
    """The record's value, or None for a Kafka tombstone."""


class Subscription(Protocol):
    async def poll(self) -> list[Delivery]:
        """Returns the next records, in order for each key.

        It waits briefly, and may return none.
        """

    async def acknowledge(self) -> None:
        """Marks all polled records as processed. Some may still be delivered again."""


class Bus(Protocol):
    """Delivers each event at least once. Any method but `backlog` may raise `UnavailableError`."""

    async def publish(self, messages: Sequence[Message]) -> None:
        """Returns once the bus has the messages. Services use `Transaction.emit` instead."""

    def subscribe(self, service: str) -> AbstractAsyncContextManager[Subscription]:
        """Subscribes to the topics that a service reads, from after its last acknowledgement."""

    async def backlog(self, before: datetime | None = None) -> Backlog:
        """Counts unprocessed events.

        With `before`, lag counts only those that reached the bus by then.
        """
