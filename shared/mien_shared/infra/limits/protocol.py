"""What a limiter must do. `tests/shared/test_limits.py` holds both implementations to it."""

from typing import Protocol


class Limits(Protocol):
    async def take(self, name: str, most: int, seconds: float) -> float:
        """Count one use in a window that opens with its first.

        Gives 0 if it is among the first `most`, and otherwise the seconds until the window ends.
        """
