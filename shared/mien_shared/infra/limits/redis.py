"""Implements rate limits that all replicas share through Redis."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

from mien_shared.infra.limits.memory import MemoryLimits
from mien_shared.infra.settings import SettingsError

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 0.5
_BACKOFF_SECONDS = 5.0
_COUNT = """
local uses = redis.call('INCRBY', KEYS[1], ARGV[2])
if uses == tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return {uses, redis.call('PTTL', KEYS[1])}
"""


@dataclass
class _Batch:
    """The uses of one name in one iteration of the event loop. They share one call to Redis."""

    call: asyncio.Task[tuple[int, int]]
    size: int = 0


class RedisLimits:
    """A shared rate limiter.

    While Redis is down each process counts for itself, so that nobody is refused or slowed.
    """

    def __init__(self, url: str) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                timeout=_TIMEOUT_SECONDS,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
            )
        except ValueError as error:
            raise SettingsError(f"MIEN_REDIS_URL: {error}") from None
        self._redis = Redis.from_pool(pool)
        self._count = self._redis.register_script(_COUNT)
        self._fallback = MemoryLimits()
        self._backoff_until = 0.0
        self._pending: dict[str, _Batch] = {}

    async def take(self, name: str, limit: int, seconds: float) -> float:
        if time.monotonic() >= self._backoff_until:
            if (batch := self._pending.get(name)) is None:
                batch = self._pending[name] = _Batch(
                    asyncio.create_task(self._count_batch(name, seconds))
                )
            position = batch.size = batch.size + 1
            with suppress(RedisError, OSError):
                earlier_uses, left_ms = await asyncio.shield(batch.call)
                return 0.0 if earlier_uses + position <= limit else max(left_ms, 1) / 1000
        return await self._fallback.take(name, limit, seconds)

    async def _count_batch(self, name: str, seconds: float) -> tuple[int, int]:
        """Counts a batch, and returns the uses before it and the window's remaining ms."""
        size = self._pending.pop(name).size
        try:
            uses, left_ms = await self._count([f"mien:limit:{name}"], [round(seconds * 1000), size])
        except (RedisError, OSError) as error:
            log.warning("Counting rate limits in this process, without Redis: %s", error)
            self._backoff_until = time.monotonic() + _BACKOFF_SECONDS
            raise
        return uses - size, left_ms

    async def aclose(self) -> None:
        await self._redis.aclose()
