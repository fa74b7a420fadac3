"""Comparing an agent's live projections with their rebuilt twins, and putting those in their place.

It takes many transactions, so the agent's ledger is held meanwhile, and every other writer waits.
"""

import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from mien.models import Difference
from mien_learning.maintenance.replay.projection_diff import TWINS, ProjectionDiff
from mien_learning.online.evidence.agent_stats import AGENT_STATS
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.store import Store, Transaction, Writer
from mien_shared.infra.store.collection import BY_KEY, key_range, spelt_out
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
        """It takes over from a replay that was interrupted, and shuts that one out."""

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
        for twin in TWINS:
            async for rows in self._pages(self._rebuilt, twin):
                await self._settle(twin, [row.key for row in rows])
            async for rows in self._pages(self._live.store, twin):
                keys = [row.key for row in rows]
                known = {row.key for row in await self._rebuilt.get_many(twin.collection, keys)}
                await self._settle(twin, [key for key in keys if key not in known])

    async def _pages(self, store: Store, twin: ProjectionDiff[Any]) -> AsyncIterator[list[Row]]:
        if len(twin.collection.key) == 1:
            yield await store.get_many(twin.collection, [self._agent_id])
            return
        after: str | None
        after, end = key_range(self._agent_id)
        while after is not None:
            rows, after = await store.scan(
                twin.collection, BY_KEY, (after, end), _ROWS_A_TRANSACTION
            )
            yield rows

    async def _settle(self, twin: ProjectionDiff[Any], keys: list[str]) -> None:
        for key, live, rebuilt in (
            await self.while_held(partial(self._swap, twin, keys)) if keys else ()
        ):
            difference = self.differences[twin.collection.name]
            difference.missing += not live
            difference.extra += not rebuilt
            difference.changed += bool(live and rebuilt)
            if len(difference.examples) < MOST_EXAMPLES:
                fields = sorted(
                    name for name in live | rebuilt if live.get(name) != rebuilt.get(name)
                )
                difference.examples.append(f"{spelt_out(key)}: {', '.join(fields)}")

    async def _swap(
        self, twin: ProjectionDiff[Any], keys: list[str], transaction: Transaction
    ) -> list[tuple[str, dict[str, Any], dict[str, Any]]]:
        """Gives the two views of each row that differs."""
        collection, differing = twin.collection, []
        stored = {row.key: row for row in await self._live.store.get_many(collection, keys)}
        twins = {row.key: row for row in await self._rebuilt.get_many(collection, keys)}
        for key in keys:
            if (
                key in stored
                and key in twins
                and stored[key].text == twins[key].text
                and not twin.carry_over
            ):
                continue
            live, rebuilt = _read(twin, stored.get(key)), _read(twin, twins.get(key))
            if (views := (twin.view(live), twin.view(rebuilt)))[0] != views[1]:
                differing.append((key, *views))
            if live and rebuilt and twin.carry_over:
                twin.carry_over(rebuilt, live)
            if self._check_only or (collection is AGENT_STATS and rebuilt is None):
                continue
            transaction.put_over(
                collection, key, rebuilt, stored[key].revision if key in stored else 0
            )
        return differing


def _read(twin: ProjectionDiff[Any], row: Row | None) -> Any:
    """A damaged row counts as missing."""
    try:
        return twin.collection.read(row.text) if row else None
    except ValueError:
        return None
