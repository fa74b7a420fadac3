"""The few things that a service must ask of another's rows, because an event would come too late.

Each is supplied by the service that owns the rows, and needs only the store.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import NamedTuple

from mien.models import Pins
from mien_shared.events.states import FeedbackState
from mien_shared.infra.erasure.tombstones import Tombstones
from mien_shared.infra.store import Store, Transaction
from mien_shared.problems import Problem


class PinUse(NamedTuple):
    agent_id: str
    pins: Pins
    experiment_id: str | None
    """The running experiment that they are a side of. None for the agent's own pins."""

    def __str__(self) -> str:
        within = (
            f"the experiment {self.experiment_id} of " if self.experiment_id else "the pins of "
        )
        return within + self.agent_id


CheckPins = Callable[[Transaction, Pins], Awaitable[None]]
"""Raises a `Problem` if the pins name a provider or rule set that can't be served.

It writes the rows that it finds, so that removing one at the same moment is a conflict.
"""
PinsInUse = Callable[[Store], AsyncIterator[PinUse]]
FeedbackBy = Callable[[Store, Tombstones], AsyncIterator[FeedbackState]]
"""The records that erased users sent."""

_REFERRERS_NAMED = 10


def still_in_use(field: str, referrers: Sequence[str], remedy: str) -> Problem:
    named, more = ", ".join(referrers[:_REFERRERS_NAMED]), len(referrers[_REFERRERS_NAMED:])
    return Problem(
        409, f"{field}: it is used by {named}{f' and {more:,} more' * bool(more)}. {remedy}"
    )
