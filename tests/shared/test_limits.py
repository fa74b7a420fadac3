"""The contract that the in-memory and Redis rate limiters must both meet."""

import asyncio
import secrets
from contextlib import aclosing

import pytest

from mien_shared.infra.limits.redis import RedisLimits
from tests.support.processes import free_port
from tests.support.waiting import eventually


@pytest.mark.both_modes
async def test_a_window_admits_so_many_and_then_says_how_long_to_wait(backend):
    name = secrets.token_hex()
    waits = [await backend.limits.take(name, 2, 600) for _ in range(3)]
    assert waits[:2] == [0, 0]
    assert 500 < waits[2] <= 600
    assert await backend.limits.take(name + "other", 2, 600) == 0


@pytest.mark.both_modes
async def test_a_window_ends(backend):
    name = secrets.token_hex()
    await eventually(lambda: backend.limits.take(name, 1, 0.3), lambda wait: wait > 0)
    await eventually(lambda: backend.limits.take(name, 1, 0.3), lambda wait: wait == 0)


@pytest.mark.distributed
async def test_replicas_share_one_count(backend, variables):
    name = secrets.token_hex()
    async with aclosing(RedisLimits(variables["MIEN_REDIS_URL"])) as other:
        assert await backend.limits.take(name, 1, 600) == 0
        assert await other.take(name, 1, 600) > 0


async def test_without_redis_a_process_counts_for_itself():
    async with aclosing(RedisLimits(f"redis://127.0.0.1:{free_port()}")) as limits:
        assert await limits.take("name", 1, 600) == 0
        assert await limits.take("name", 1, 600) > 0


@pytest.mark.both_modes
async def test_uses_that_come_at_once_are_each_counted(backend):
    name = secrets.token_hex()
    for admitted in (5, 2, 0):
        waits = await asyncio.gather(*(backend.limits.take(name, 7, 600) for _ in range(5)))
        assert waits.count(0) == admitted
