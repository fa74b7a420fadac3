"""Tracks how long each worker has been on one piece of work. The readiness check reads this."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class StallMonitor:
    def __init__(self) -> None:
        self._busy_since: dict[str, float] = {}

    @contextmanager
    def watching(self, worker: str) -> Iterator[None]:
        """Counts the worker as busy while the context is open."""
        self.reset(worker)
        try:
            yield
        finally:
            del self._busy_since[worker]

    def reset(self, worker: str) -> None:
        """Restarts the worker's timer, so that an expected wait does not count as a stall."""
        self._busy_since[worker] = time.monotonic()

    def longer_than(self, seconds: float) -> list[str]:
        """Returns the workers that have been on one piece of work for longer than this."""
        cutoff = time.monotonic() - seconds
        return sorted(worker for worker, since in self._busy_since.items() if since < cutoff)
