"""Checks whether the store accepts writes, since a full disk still answers every read."""

import asyncio
import secrets
import time

from mien.models.base import Model
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.store import Collection, Writer

_TIMEOUT_SECONDS = 4.0
_SECONDS_BETWEEN_PROBES = 0.2
"""Anyone may call /readyz, so its writes must not crowd out the real ones."""
_BYTES_ON_OWN_DISK = 128 * 1024
"""This is more than a vote writes, since a nearly full disk may still have room for less."""


class _Row(Model):
    id: str = "probe"
    padding: str


WRITE_PROBES = Collection("write_probes", _Row, key=("id",), holds="plumbing")


class WriteProbe:
    """Writes a test row on request. Concurrent callers share one write."""

    def __init__(self, writer: Writer, *, is_on_own_disk: bool) -> None:
        self._writer = writer
        self._bytes = _BYTES_ON_OWN_DISK if is_on_own_disk else 16
        self._probing: asyncio.Task[str | None] | None = None
        self._next_at = 0.0

    async def fault(self) -> str | None:
        """Returns why a write fails right now, or None if one has just succeeded."""
        if self._probing is None or self._probing.done():
            self._probing = asyncio.create_task(self._probe())
        return await asyncio.shield(self._probing)

    async def _probe(self) -> str | None:
        await asyncio.sleep(max(0, self._next_at - time.monotonic()))
        row = _Row(padding=secrets.token_hex(self._bytes // 2))  # SQLite skips unchanged pages
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                await self._writer.run(lambda transaction: transaction.replace(WRITE_PROBES, row))
        except UnavailableError as error:
            return f"The store takes no writes ({error})"
        except TimeoutError:
            return f"The store took no write in {_TIMEOUT_SECONDS:g} s"
        finally:
            self._next_at = time.monotonic() + _SECONDS_BETWEEN_PROBES
        return None
