"""What a service is given, and what it gives back."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from random import Random
from typing import Any

from fastapi import APIRouter
from prometheus_client import Metric

from mien_shared.events.envelope import Message
from mien_shared.events.topics import TOPICS
from mien_shared.infra.artifacts import Artifacts
from mien_shared.infra.auth.signing import Signer
from mien_shared.infra.backend import Backend
from mien_shared.infra.bus.consumer import Handler, consume
from mien_shared.infra.clock import Clock, system_clock
from mien_shared.infra.erasure.progress import ERASURE_ORDER, Eraser, ErasureWorker
from mien_shared.infra.llm.client import LlmClient
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.scorers.encoder import Encoder
from mien_shared.infra.settings import Settings
from mien_shared.infra.stalls import StallMonitor
from mien_shared.infra.store import Collection, Store, Writer
from mien_shared.infra.store.probe import WriteProbe

Worker = Callable[[], Awaitable[None]]

_PATIENCE = timedelta(seconds=30)
_A_TICK = timedelta(milliseconds=1)


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    backend: Backend
    signer: Signer
    llm: LlmClient
    artifacts: Artifacts
    encoder: Encoder | None = None
    clock: Clock = system_clock
    random: Random = field(default_factory=Random)
    failed_workers: set[str] = field(default_factory=set)
    """The workers that a bug has stopped."""
    stalls: StallMonitor = field(default_factory=StallMonitor)

    @property
    def store(self) -> Store:
        return self.backend.store

    def writer(self, service: str) -> Writer:
        return Writer(self.store, self.clock, service)

    def consumer(self, writer: Writer, handle: Handler) -> Worker:
        return partial(consume, self.backend.bus, self.stalls, writer, handle)

    @cached_property
    def write_probe(self) -> WriteProbe:
        return WriteProbe(self.writer("probe"), is_on_own_disk=self.settings.mode == "embedded")

    async def problems(self) -> list[str]:
        """What keeps this process from its job. It can do without Kafka and Redis."""
        found, seconds = [await self.write_probe.fault()], self.settings.stall_seconds
        if self.failed_workers:
            found.append(f"Stopped on a bug: {', '.join(sorted(self.failed_workers))}. See the log")
        if stalled := self.stalls.longer_than(seconds):
            found.append(f"{', '.join(stalled)}: no progress for over {seconds:g} s. See the log")
        return list(filter(None, found))

    def erasure_worker(self, writer: Writer, erase: Eraser) -> ErasureWorker:
        return ErasureWorker(writer, erase, self.catch_up, self._scrub)

    async def _scrub(self) -> None:
        if self.backend.scrub:
            # An event stays in the file until each of its readers is past it.
            for service in ERASURE_ORDER:
                if not await self.catch_up(service):
                    raise UnavailableError(f"the {service} service has events left to read")
            await self.backend.scrub()

    async def catch_up(self, service: str) -> bool:
        """Wait a while for its consumer to have taken in all that is committed. Says if it has."""
        senders = {topic.writer for topic in TOPICS if topic.writer and service in topic.readers}
        started, sent_by = system_clock(), None
        while system_clock() < started + _PATIENCE:
            if sent_by is None:
                unsent = [await self.backend.oldest_unsent(sender) for sender in senders]
                sent_by = None if any(at and at < started for at in unsent) else system_clock()
            if sent_by:
                lag = (await self.backend.bus.backlog(sent_by + _A_TICK)).lag
                if lag and not any(each.events for each in lag if each.consumer == service):
                    return True
            await asyncio.sleep(0.1)
        return False


@dataclass(frozen=True)
class Archive:
    """What a service lends to a replay. Its records never pass through Kafka again."""

    agent_ids: Callable[[str], AsyncIterator[str]]
    """Those after a given one, in order."""
    records_of: Callable[[str], AsyncIterator[list[Message]]]
    """One agent's, as the events that they once were."""
    backfill: Handler | None = None
    """Fills gaps in its own projections from such events, and calls no model."""


@dataclass(frozen=True)
class Service:
    """Building one touches nothing. Its workers run until they are cancelled."""

    name: str
    routers: Sequence[APIRouter]
    collections: Sequence[Collection[Any]]
    workers: Mapping[str, Worker]
    erase: Eraser
    archive: Archive | None = None
    after_restore: Callable[[int], Awaitable[None]] | None = None
    """After a restore, raises all that it numbers by this much, past any number since given out."""
    metrics: Sequence[Callable[[], Awaitable[Iterable[Metric]]]] = ()
    """Each is asked at every scrape."""
