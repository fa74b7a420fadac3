"""Lets a polling loop sleep, yet react at once to what its own process writes."""

import asyncio
from contextlib import suppress


class Wakeup:
    def __init__(self) -> None:
        self._notified = asyncio.Event()

    def notify(self) -> None:
        self._notified.set()

    async def wait(self, seconds: float) -> None:
        """Returns once `notify` has been called since the last wait, or else after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._notified.wait()
        self._notified.clear()
