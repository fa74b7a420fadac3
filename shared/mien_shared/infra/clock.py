"""The time, as something that a test can hand in."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from mien.ids import rising_microsecond

Clock = Callable[[], datetime]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def system_clock() -> datetime:
    """Never the same twice, so that of two votes accepted in turn the second is the later."""
    return EPOCH + timedelta(microseconds=rising_microsecond())
