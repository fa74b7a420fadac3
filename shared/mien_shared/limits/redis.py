"""Limits that all replicas share."""

import logging
import time

from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

from mien_shared.limits.memory import MemoryLimits
from mien_shared.settings import SettingsError

log = logging.getLogger(__name__)

_WAIT_SECONDS = 0.5
_REST_SECONDS = 5.0
_COUNT = """
local uses = redis.call('INCR', KEYS[1])
if uses == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return {uses, redis.call('PTTL', KEYS[1])}
"""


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

    async def take(self, name: str, most: int, seconds: float) -> float:
        if time.monotonic() >= self._resting_until:
            try:
                uses, left_ms = await self._count([f"mien:limit:{name}"], [round(seconds * 1000)])
                return 0.0 if uses <= most else max(int(left_ms), 1) / 1000
            except (RedisError, OSError) as error:
                log.warning("Counting rate limits in this process, without Redis: %s", error)
                self._resting_until = time.monotonic() + _REST_SECONDS
        return await self._fallback.take(name, most, seconds)

    async def aclose(self) -> None:
        await self._redis.aclose()
