"""Compares an agent's live projections with the rebuilt ones, and puts those in their place.

That takes many transactions, so the agent's stats row is held meanwhile and every other writer
waits.
"""

import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from mien.models import Difference
from mien_learning.maintenance.replay.projection_diff import PROJECTION_DIFFS, ProjectionDiff
from mien_learning.online.evidence.agent_stats import AGENT_STATS
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.store import Store, Transaction, Writer
from mien_shared.infra.store.collection import BY_KEY, key_range, readable_key
from mien_shared.infra.store.protocol import Row

T = TypeVar("T")

MOST_EXAMPLES = 3
_ROWS_A_TRANSACTION = 200


class Swap:
    def __init__(self, live: Writer, rebuilt: Store, agent_id: str, *, check_only: bool) -> None:
        self.differences: dict[str, Difference] = defaultdict(Difference)
        self._live, self._rebuilt, self._agent_id = live, rebuilt, agent_id
        self._check_only = check_only
        self._token = secrets.token_hex(8)

    async def hold(self) -> None:
        """Locks the agent.

        It takes over from a replay that was interrupted, and fences that one out.
        """

        async def work(transaction: Transaction) -> None:
            (await transaction.edit(AGENT_STATS, self._agent_id)).held_by = self._token

        await self._live.run(work)

    async def release(self, finish: Callable[[Transaction], Awaitable[None]]) -> None:
        async def work(transaction: Transaction) -> None:
            (await transaction.edit(AGENT_STATS, self._agent_id)).held_by = None
            await finish(transaction)

        await self.while_held(work)

    async def while_held(self, work: Callable[[Transaction], Awaitable[T]]) -> T:
        async def fenced(transaction: Transaction) -> T:
            if (await transaction.edit(AGENT_STATS, self._agent_id)).held_by != self._token:
                raise UnavailableError("another replica has taken this replay over")
            return await work(transaction)

        return await self._live.run(fenced)

    async def run(self) -> None:
        for diff in PROJECTION_DIFFS:
            async for rows in self._pages(self._rebuilt, diff):
                await self._swap_and_report(diff, [row.key for row in rows])
            async for rows in self._pages(self._live.store, diff):
                keys = [row.key for row in rows]
                known = {row.key for row in await self._rebuilt.get_many(diff.collection, keys)}
                await self._swap_and_report(diff, [key for key in keys if key not in known])

    async def _pages(self, store: Store, diff: ProjectionDiff[Any]) -> AsyncIterator[list[Row]]:
        if len(diff.collection.key) == 1:
            yield await store.get_many(diff.collection, [self._agent_id])
            return
        after: str | None
        after, end = key_range(self._agent_id)
        while after is not None:
            rows, after = await store.scan(
                diff.collection, BY_KEY, (after, end), _ROWS_A_TRANSACTION
            )
            yield rows

    async def _swap_and_report(self, diff: ProjectionDiff[Any], keys: list[str]) -> None:
        for key, live, rebuilt in (
            await self.while_held(partial(self._swap, diff, keys)) if keys else ()
        ):
            difference = self.differences[diff.collection.name]
            difference.missing += not live
            difference.extra += not rebuilt
            difference.changed += bool(live and rebuilt)
            if len(difference.examples) < MOST_EXAMPLES:
                fields = sorted(
                    name for name in live | rebuilt if live.get(name) != rebuilt.get(name)
                )
                difference.examples.append(f"{readable_key(key)}: {', '.join(fields)}")

    async def _swap(
        self, diff: ProjectionDiff[Any], keys: list[str], transaction: Transaction
    ) -> list[tuple[str, dict[str, Any], dict[str, Any]]]:
        """Swaps these rows, and returns the key and both views of each row that differs."""
        collection, differing = diff.collection, []
        stored = {row.key: row for row in await self._live.store.get_many(collection, keys)}
        rebuilt_rows = {row.key: row for row in await self._rebuilt.get_many(collection, keys)}
        for key in keys:
            if (
                key in stored
                and key in rebuilt_rows
                and stored[key].text == rebuilt_rows[key].text
                and not diff.carry_over
            ):
                continue
            live, rebuilt = _read(diff, stored.get(key)), _read(diff, rebuilt_rows.get(key))
            if (views := (diff.view(live), diff.view(rebuilt)))[0] != views[1]:
                differing.append((key, *views))
            if live and rebuilt and diff.carry_over:
                diff.carry_over(rebuilt, live)
            if self._check_only or (collection is AGENT_STATS and rebuilt is None):
                continue
            transaction.put_over(
                collection, key, rebuilt, stored[key].revision if key in stored else 0
            )
        return differing


def _read(diff: ProjectionDiff[Any], row: Row | None) -> Any:
    """Parses a row. A damaged row counts as missing."""
    try:
        return diff.collection.read(row.text) if row else None
    except ValueError:
        return None
