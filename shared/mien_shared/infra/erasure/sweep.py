"""Makes one pass over a service's rows, to find those of erased users and agents.

No index leads from a user to their rows, since it would slow every write for the sake of a rare
task. So a pass reads whole collections, once for all the erasures that are waiting.
"""

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mien_shared.infra.erasure.tombstones import PURGES, Tombstones
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.store import Collection, Transaction, Writer, fetch_pages
from mien_shared.infra.store.collection import BY_KEY, M
from mien_shared.infra.store.reads import first_parts

Action = Callable[[Transaction, list[M]], Awaitable[None]]


@dataclass
class Sweep:
    """One pass that deletes or redacts the rows of the `erased` users and agents."""

    writer: Writer
    erased: Tombstones
    is_purge: bool = False
    """A purge keeps the counters that a new agent with the same id must continue from."""
    rows: Counter[str] = field(default_factory=Counter)
    """How many rows the pass has changed, by collection."""

    async def each(
        self, collection: Collection[M], wants: Callable[[M], object], act: Action[M] | None = None
    ) -> None:
        """Applies `act` to the rows that `wants` selects, a page per transaction.

        The default action deletes them.
        """
        async for page in fetch_pages(self.writer.store, collection, BY_KEY, ()):
            await self._apply(collection, [row for row in page if wants(row)], wants, act)

    async def of_users(self, collection: Collection[M], act: Action[M] | None = None) -> None:
        """Applies `act` to the rows whose `user_field` is an erased user.

        The default deletes them.
        """
        name = collection.user_field
        assert name
        await self.each(collection, lambda row: self.erased.user(getattr(row, name)), act)

    async def of_agents(self, collection: Collection[M], act: Action[M] | None = None) -> None:
        """Applies `act` to the rows whose `agent_field` is an erased agent.

        The default deletes them.
        """
        name = collection.agent_field
        assert name
        if collection.key[0] != name:
            await self.each(collection, lambda row: self.erased.agent(getattr(row, name)), act)
            return
        async for page in self._pages_of_agents(collection):
            await self._apply(collection, page, lambda _: True, act)

    async def delete_users_from(self, *collections: Collection[Any]) -> None:
        for collection in collections:
            await self.of_users(collection)

    async def delete_agents_from(self, collections: Iterable[Collection[Any]]) -> None:
        for collection in collections:
            if collection.agent_field:
                await self.of_agents(collection)

    async def _pages_of_agents(self, collection: Collection[M]) -> AsyncIterator[list[M]]:
        store = self.writer.store
        async for agent_id in first_parts(store, collection, BY_KEY):
            if not self.erased.agent(agent_id):
                continue
            if len(collection.key) == 1:
                yield [
                    collection.read(row.text)
                    for row in await store.get_many(collection, [agent_id])
                ]
            else:
                async for page in fetch_pages(store, collection, BY_KEY, (agent_id,)):
                    yield page

    async def _check_purge_is_pending(self, transaction: Transaction) -> None:
        """Raises if the purge has finished, so a stalled replica can't purge the id's new agent."""
        for id_ in self.erased.ids if self.is_purge else ():
            purge = await transaction.get(PURGES, id_)
            if purge is None or self.writer.service not in purge.waits_for:
                raise UnavailableError("another replica has finished this purge")
            transaction.put(PURGES, purge)

    async def _apply(
        self,
        collection: Collection[M],
        found: list[M],
        wants: Callable[[M], object],
        act: Action[M] | None,
    ) -> None:
        async def work(transaction: Transaction) -> int:
            await self._check_purge_is_pending(transaction)
            rows = [row for row in await transaction.refresh(collection, found) if wants(row)]
            await (act or partial(delete_all, collection))(transaction, rows)
            return len(rows)

        if found:
            self.rows[collection.name] += await self.writer.run(work)


async def delete_all(collection: Collection[M], transaction: Transaction, rows: list[M]) -> None:
    for row in rows:
        transaction.delete(collection, row)
