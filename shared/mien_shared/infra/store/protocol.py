"""What a store must do. `tests/shared/test_store.py` holds both implementations to it."""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from mien_shared.events.envelope import Message
from mien_shared.infra.store.collection import Collection

SCAN_CHARACTERS = 16 * 1024 * 1024
"""A scan stops early past this much text, so that a page of large rows stays in bounds."""


class ConflictError(Exception):
    """A row was not at the revision that a write expected. Nothing was written."""


class Row(NamedTuple):
    key: str
    revision: int
    text: str


class Batch(NamedTuple):
    collection: str
    texts: list[str]


class Scanned(NamedTuple):
    rows: list[Row]
    resume_after: str | None
    """The last row's position, if there are more."""


class Write(NamedTuple):
    collection: Collection[Any]
    key: str
    expected_revision: int
    """0 expects no row."""
    text: str | None
    """None deletes the row."""
    positions: Mapping[str, str | None]


class Store(Protocol):
    """Any method may raise `UnavailableError`."""

    async def prepare(self, collections: Iterable[Collection[Any]]) -> None:
        """Create whatever tables and indexes are missing. Replicas may do so at once."""

    async def get_many(self, collection: Collection[Any], keys: Sequence[str]) -> list[Row]:
        """The rows that exist among these keys, in any order."""

    async def scan(
        self,
        collection: Collection[Any],
        index: str,
        between: tuple[str, str],
        limit: int,
        descending: bool = False,
    ) -> Scanned:
        """Rows whose position lies strictly between the bounds, in order."""

    def snapshot(self, collections: Sequence[Collection[Any]]) -> AsyncIterator[Batch]:
        """Every row of each in turn, all as of one moment, while others go on writing."""

    async def clear(self, collection: Collection[Any]) -> None:
        """Delete every row."""

    async def commit(self, writes: Sequence[Write], events: Sequence[Message]) -> None:
        """Write all of it or none, and return only once it is journalled.

        Raises `ConflictError` if any row has moved on. The events reach the bus at least once.
        """


def take_page(found: Iterable[tuple[str, Row]], limit: int) -> Scanned:
    """Cut positioned rows down to a page, reading one past its end to learn if there are more."""
    rows: list[Row] = []
    characters, last = 0, None
    for position, row in found:
        if len(rows) == limit or characters > SCAN_CHARACTERS:
            return Scanned(rows, last)
        rows.append(row)
        characters += len(row.text)
        last = position
    return Scanned(rows, None)
