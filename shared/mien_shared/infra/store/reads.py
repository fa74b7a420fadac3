"""Reads rows as models, outside any transaction."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from datetime import datetime

from mien_shared.infra.store.collection import BY_KEY, Collection, M, Part, encode_key, key_range
from mien_shared.infra.store.protocol import Row, Store

_ROWS_PER_SCAN = 1000
_ROWS_PER_PAGE = 200
_GRACE_SECONDS = 1.0


async def fetch(store: Store, collection: Collection[M], *key: Part) -> M | None:
    rows = await store.get_many(collection, [encode_key(*key)])
    return collection.read(rows[0].text) if rows else None


async def fetch_when(
    store: Store, collection: Collection[M], key: tuple[Part, ...], holds: Callable[[M], bool]
) -> M | None:
    """Returns the row as soon as `holds` is true of it, or None after about a second.

    The wait allows for an event that is still on its way.
    """
    deadline = time.monotonic() + _GRACE_SECONDS
    while True:
        is_last_attempt = time.monotonic() > deadline
        if (row := await fetch(store, collection, *key)) and holds(row):
            return row
        if is_last_attempt:
            return None
        await asyncio.sleep(0.02)


async def fetch_many(store: Store, collection: Collection[M], keys: Iterable[str]) -> dict[str, M]:
    """Returns the rows that exist, by key.

    A key of one part is the value itself, and a longer one is as `encode_key` joins it.
    """
    rows = await store.get_many(collection, list(keys))
    return {row.key: collection.read(row.text) for row in rows}


async def fetch_page(
    store: Store,
    collection: Collection[M],
    index: str = BY_KEY,
    prefix: tuple[Part, ...] = (),
    *,
    limit: int,
    after: str | None = None,
    since: Part | None = None,
    until: Part | None = None,
    descending: bool = False,
) -> tuple[list[M], str | None]:
    """Returns a page of the rows under a prefix, and the position to continue from."""
    between = range_of(prefix, after, since, until, descending=descending)
    rows, resume_after = await store.scan(collection, index, between, limit, descending)
    return [collection.read(row.text) for row in rows], resume_after


def range_of(
    prefix: tuple[Part, ...],
    after: str | None,
    since: Part | None,
    until: Part | None,
    *,
    descending: bool,
) -> tuple[str, str]:
    """Returns the bounds for a scan under a prefix, from `since` up to but not including `until`.

    Those two apply to the part after the prefix. `after` may come from an untrusted caller, and can
    only narrow the range.
    """
    low, high = key_range(*prefix)
    low = low if since is None else encode_key(*prefix, since)
    high = high if until is None else encode_key(*prefix, until)
    if after is not None:
        low, high = (low, min(high, after)) if descending else (max(low, after), high)
    return low, high


async def fetch_pages(
    store: Store,
    collection: Collection[M],
    index: str,
    prefix: tuple[Part, ...],
    *,
    since: Part | None = None,
    until: Part | None = None,
    descending: bool = False,
) -> AsyncIterator[list[M]]:
    """Yields every page of the rows under a prefix.

    It lets other tasks run between pages, which an embedded store's reads would not.
    """
    after = None
    while True:
        rows, after = await fetch_page(
            store,
            collection,
            index,
            prefix,
            limit=_ROWS_PER_PAGE,
            after=after,
            since=since,
            until=until,
            descending=descending,
        )
        yield rows
        if after is None:
            return
        await asyncio.sleep(0)


async def fetch_due(
    store: Store, collection: Collection[M], index: str, moment: datetime, *, limit: int
) -> list[M]:
    """Returns the earliest rows that an index of times puts before this moment."""
    rows, _ = await store.scan(collection, index, ("", encode_key(moment)), limit)
    return [collection.read(row.text) for row in rows]


async def scan_all(
    store: Store, collection: Collection[M], index: str, *prefix: Part, since: Part | None = None
) -> AsyncIterator[Row]:
    """Yields every raw row under a prefix.

    `since` is the least value of the part after the prefix.
    """
    low: str | None
    low, high = key_range(*prefix)
    if since is not None:
        low = encode_key(*prefix, since)
    while low is not None:
        rows, low = await store.scan(collection, index, (low, high), _ROWS_PER_SCAN)
        for row in rows:
            yield row


async def first_parts(
    store: Store, collection: Collection[M], index: str, after: str = ""
) -> AsyncIterator[str]:
    """Yields each distinct value of an index's first attribute, at the cost of one read each."""
    name = (collection.key if index == BY_KEY else collection.indexes[index])[0]
    low, end = key_range(after)[1] if after else "", key_range()[1]
    while rows := (await store.scan(collection, index, (low, end), 1)).rows:
        yield (value := getattr(collection.read(rows[0].text), name))
        low = key_range(value)[1]
        await asyncio.sleep(0)
