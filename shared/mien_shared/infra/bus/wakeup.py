"""Lets a poller sleep, yet answer at once to what its own process writes."""

import asyncio
from contextlib import suppress


class Wakeup:
    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, seconds: float) -> None:
        """Return on a ring since the last wait, or else when it is time to poll anyway."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._rung.wait()
        self._rung.clear()
