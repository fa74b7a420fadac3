"""How long each worker has been at one piece of work. Readiness goes by this."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class StallMonitor:
    def __init__(self) -> None:
        self._busy_since: dict[str, float] = {}

    @contextmanager
    def watching(self, worker: str) -> Iterator[None]:
        self.excuse(worker)
        try:
            yield
        finally:
            del self._busy_since[worker]

    def excuse(self, worker: str) -> None:
        self._busy_since[worker] = time.monotonic()

    def longer_than(self, seconds: float) -> list[str]:
        cutoff = time.monotonic() - seconds
        return sorted(worker for worker, since in self._busy_since.items() if since < cutoff)
