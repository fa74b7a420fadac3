"""What a bus must do. `tests/shared/test_bus.py` holds both implementations to it."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import NamedTuple, Protocol

from mien.models import Backlog
from mien_shared.events.envelope import Message

POLL_RECORDS = 500


class Delivery(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    body: bytes | None
    """None is a Kafka tombstone."""


class Subscription(Protocol):
    async def poll(self) -> list[Delivery]:
        """The next records, in order for each key. Waits a moment, and may give none."""

    async def acknowledge(self) -> None:
        """Note that all polled records have taken effect. Some may come again even so."""


class Bus(Protocol):
    """Any method but `backlog` may raise `UnavailableError`."""

    async def publish(self, messages: Sequence[Message]) -> None:
        """Return once the bus has them. Services emit in a transaction instead."""

    def subscribe(self, service: str) -> AbstractAsyncContextManager[Subscription]:
        """The topics that a service reads, from after what it last acknowledged."""

    async def backlog(self, before: datetime | None = None) -> Backlog:
        """With `before`, lag counts only the events that reached the bus before then."""
