"""Implements rate limits that are counted within one process."""

import time
from dataclasses import dataclass

_SWEEP_SECONDS = 60.0


@dataclass(slots=True)
class _Window:
    ends: float
    uses: int = 0


class MemoryLimits:
    def __init__(self) -> None:
        self._windows: dict[str, _Window] = {}
        self._sweep_after = 0.0

    async def take(self, name: str, limit: int, seconds: float) -> float:
        now = time.monotonic()
        if now > self._sweep_after:
            self._windows = {key: each for key, each in self._windows.items() if each.ends > now}
            self._sweep_after = now + _SWEEP_SECONDS
        window = self._windows.get(name)
        if window is None or window.ends <= now:
            window = self._windows[name] = _Window(now + seconds)
        window.uses += 1
        return 0.0 if window.uses <= limit else window.ends - now
