"""What datasets and models share: names, rising versions, labels, and who may see one."""

import hashlib
import re
from collections.abc import AsyncIterator
from typing import Generic, TypeVar

from mien.models import Catalogued, Page
from mien.models.base import NAME, Model
from mien_learning.online.evidence.agent_stats import AGENT_STATS
from mien_shared.infra.auth.callers import Caller
from mien_shared.infra.store import Collection, Transaction, Writer, fetch, fetch_many, fetch_pages
from mien_shared.infra.store.collection import BY_KEY
from mien_shared.infra.web import Paging
from mien_shared.problems import Problem

E = TypeVar("E", bound=Catalogued)

LATEST = "latest"
_REFERENCE = re.compile(rf"({NAME})(?:@({NAME}))?")
_LONGEST_NAME = 100


class VersionCounter(Model):
    """Every version of one name. Its numbers are never used twice."""

    noun: str
    name: str
    newest: int = 0
    agent_ids: list[str] | None = None


VERSION_COUNTERS = Collection(
    "learning_series", VersionCounter, key=("noun", "name"), holds="records"
)


def name_from(*parts: str | None) -> str:
    """Ids that make no name as they are get a digest, so that two can't come to the same."""
    joined = "-".join(filter(None, parts))
    if re.fullmatch(NAME, joined):
        return joined
    digest = hashlib.blake2b(joined.encode(), digest_size=4).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9]', '_', joined)[: _LONGEST_NAME - 9]}-{digest}"


class Catalog(Generic[E]):
    def __init__(self, writer: Writer, collection: Collection[E], noun: str) -> None:
        self._writer, self._collection, self._noun = writer, collection, noun

    async def find(self, caller: Caller, reference: str) -> E:
        found = None
        if match := _REFERENCE.fullmatch(reference):
            name, tag = match[1], match[2] or LATEST
            if tag.isdecimal():
                found = await fetch(self._writer.store, self._collection, name, int(tag))
            else:
                async for each in self.versions(name):
                    if tag in (LATEST, each.label):
                        found = each
                        break
        if found is None or not await self._reaches(caller, found.agent_ids):
            noun = self._noun
            raise Problem(
                404, f"{noun}: there is no {noun} {reference}. GET /api/learning/{noun}s lists them"
            )
        return found

    async def versions(self, name: str) -> AsyncIterator[E]:
        """Newest first."""
        store = self._writer.store
        async for page in fetch_pages(store, self._collection, BY_KEY, (name,), descending=True):
            for each in page:
                yield each

    async def page(self, caller: Caller, paging: Paging) -> Page[E]:
        rows, cursor = await paging.read(self._writer.store, self._collection)
        visible = [row for row in rows if await self._reaches(caller, row.agent_ids)]
        return Page(items=visible, next_cursor=cursor)

    async def check_may_change(self, caller: Caller, name: str) -> None:
        """Or one owner could slip a version of their own under another's `latest`."""
        series = await fetch(self._writer.store, VERSION_COUNTERS, self._noun, name)
        if series is None or caller.kind == "admin":
            return
        if not (series.agent_ids and await self._reaches(caller, series.agent_ids)):
            raise Problem(409, f"name: {name} is another's. Choose a different one")

    async def reserve(self, name: str, agent_ids: list[str]) -> int:
        """The next version's number, so that its files can be written before its record."""

        async def work(transaction: Transaction) -> int:
            series = await transaction.edit(VERSION_COUNTERS, self._noun, name)
            series.newest, series.agent_ids = series.newest + 1, agent_ids
            return series.newest

        return await self._writer.run(work)

    async def keep(self, entry: E) -> E:
        await self._writer.run(lambda transaction: transaction.replace(self._collection, entry))
        return entry

    async def remove(self, name: str, version: int) -> None:
        async def work(transaction: Transaction) -> None:
            if stored := await transaction.get(self._collection, name, version):
                transaction.delete(self._collection, stored)

        await self._writer.run(work)

    async def _reaches(self, caller: Caller, agent_ids: list[str]) -> bool:
        ledgers = await fetch_many(
            self._writer.store, AGENT_STATS, agent_ids if caller.owner_id else []
        )
        owners = {agent_id: ledger.owner_id for agent_id, ledger in ledgers.items()}
        return all(caller.reaches(agent_id, owners.get(agent_id)) for agent_id in agent_ids)
