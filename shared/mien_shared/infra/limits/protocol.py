"""The interface of a rate limiter. `tests/shared/test_limits.py` checks both implementations."""

from typing import Protocol


class Limits(Protocol):
    async def take(self, name: str, limit: int, seconds: float) -> float:
        """Counts one use of `name`, in a fixed window of `seconds` that opens with its first use.

        Returns 0 if the use is within `limit`, and otherwise the seconds until the window ends.
        """
