"""Limits that all replicas share."""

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

_WAIT_SECONDS = 0.5
_REST_SECONDS = 5.0
_COUNT = """
local uses = redis.call('INCRBY', KEYS[1], ARGV[2])
if uses == tonumber(ARGV[2]) then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return {uses, redis.call('PTTL', KEYS[1])}
"""


@dataclass
class _Group:
    """The uses of one name that come in one turn of the event loop. They share a trip."""

    trip: asyncio.Task[tuple[int, int]]
    size: int = 0


class RedisLimits:
    """While Redis is down each process counts for itself, so that nobody is refused or slowed."""

    def __init__(self, url: str) -> None:
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                timeout=_WAIT_SECONDS,
                socket_timeout=_WAIT_SECONDS,
                socket_connect_timeout=_WAIT_SECONDS,
            )
        except ValueError as error:
            raise SettingsError(f"MIEN_REDIS_URL: {error}") from None
        self._redis = Redis.from_pool(pool)
        self._count = self._redis.register_script(_COUNT)
        self._fallback = MemoryLimits()
        self._resting_until = 0.0
        self._forming: dict[str, _Group] = {}

    async def take(self, name: str, most: int, seconds: float) -> float:
        if time.monotonic() >= self._resting_until:
            if (group := self._forming.get(name)) is None:
                group = self._forming[name] = _Group(asyncio.create_task(self._trip(name, seconds)))
            place = group.size = group.size + 1
            with suppress(RedisError, OSError):
                earlier_uses, left_ms = await asyncio.shield(group.trip)
                return 0.0 if earlier_uses + place <= most else max(left_ms, 1) / 1000
        return await self._fallback.take(name, most, seconds)

    async def _trip(self, name: str, seconds: float) -> tuple[int, int]:
        size = self._forming.pop(name).size
        try:
            uses, left_ms = await self._count([f"mien:limit:{name}"], [round(seconds * 1000), size])
        except (RedisError, OSError) as error:
            log.warning("Counting rate limits in this process, without Redis: %s", error)
            self._resting_until = time.monotonic() + _REST_SECONDS
            raise
        return uses - size, left_ms

    async def aclose(self) -> None:
        await self._redis.aclose()
