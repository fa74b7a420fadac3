"""Passing faults, and waiting them out."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 3.0


class UnavailableError(Exception):
    """The store or the bus can't be used just now. A write may or may not have taken effect."""


class HeldError(UnavailableError):
    """A replay is swapping the rows in question, and will let go of them."""


async def retry_forever(name: str, attempt: Callable[[], Awaitable[T]]) -> T:
    """Retry with backoff for as long as the fault lasts. Any other error is a bug, and escapes."""
    pause = _FIRST_PAUSE
    while True:
        try:
            return await attempt()
        except UnavailableError as fault:
            level = logging.INFO if isinstance(fault, HeldError) else logging.WARNING
            log.log(level, "%s is waiting: %s", name, fault)
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)


async def run_periodically(
    seconds: float, name: str, task: Callable[[], Awaitable[object]]
) -> None:
    """Runs a task until cancelled, and pauses for `seconds` after each run."""
    while True:
        await retry_forever(name, task)
        await asyncio.sleep(seconds)
