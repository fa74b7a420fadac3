"""What each of the learning service's four parts contributes to it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastapi import APIRouter
from prometheus_client import Metric

from mien_shared.infra.store import Collection


class PeriodicTask(NamedTuple):
    """Work that one replica does at a time. A step that returns True is run again at once."""

    seconds: float
    step: Callable[[], Awaitable[bool | None]]


@dataclass(frozen=True)
class Part:
    routers: Sequence[APIRouter]
    collections: Sequence[Collection[Any]]
    tasks: Mapping[str, PeriodicTask]
    metrics: Sequence[Callable[[], Awaitable[Iterable[Metric]]]] = ()
