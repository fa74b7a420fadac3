"""`limit` and `cursor`, for every list."""

import base64
from typing import Annotated

from fastapi import Query
from pydantic import Field

from mien.models.base import Model
from mien_shared.auth.callers import Caller
from mien_shared.problems import Problem
from mien_shared.store import Collection, Store, fetch_many, fetch_page
from mien_shared.store.collection import BY_KEY, M, Part


class Paging(Model):
    limit: int = Field(default=100, ge=1, le=1000)
    cursor: str | None = None

    async def read(
        self,
        store: Store,
        collection: Collection[M],
        index: str = BY_KEY,
        *prefix: Part,
        descending: bool = False,
    ) -> tuple[list[M], str | None]:
        """This page's rows, and the next page's cursor."""
        rows, position = await fetch_page(
            store,
            collection,
            index,
            prefix,
            limit=self.limit,
            after=self._position(),
            descending=descending,
        )
        return rows, _cursor(position)

    async def read_agents(
        self, store: Store, collection: Collection[M], caller: Caller
    ) -> tuple[list[M], str | None]:
        """A page of the caller's agents, from a collection keyed by agent and indexed by owner."""
        if caller.owner_id:
            return await self.read(store, collection, "owner", caller.owner_id)
        if caller.agent_ids is None:
            return await self.read(store, collection)
        after = self._position() or ""
        ahead = sorted(agent_id for agent_id in caller.agent_ids if agent_id > after)
        some = ahead[: self.limit]
        found = await fetch_many(store, collection, some)
        rows = [found[agent_id] for agent_id in some if agent_id in found]
        return rows, _cursor(some[-1] if len(ahead) > len(some) else None)

    def _position(self) -> str | None:
        if not self.cursor:
            return None
        try:
            padded = self.cursor + "=" * (-len(self.cursor) % 4)
            return base64.b64decode(padded, altchars="-_", validate=True).decode()
        except ValueError:
            raise Problem(422, "cursor: pass a page's `nextCursor` back unchanged") from None


Paged = Annotated[Paging, Query()]


def _cursor(position: str | None) -> str | None:
    return position and base64.urlsafe_b64encode(position.encode()).decode().rstrip("=")
