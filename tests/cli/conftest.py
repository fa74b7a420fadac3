"""Fixtures for commands that talk to a running Mien."""

import asyncio
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from mien_cli.serve import serving_all
from mien_cli.server import listen


@pytest.fixture
def up(settings):
    """Runs what `mien up` runs, on a thread of its own, since commands block the test's thread."""
    started, stop = Future(), Future()

    async def serve():
        async with serving_all(settings, listen("127.0.0.1", 0), is_demo=False) as server:
            started.set_result(server)
            await asyncio.wrap_future(stop)

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(asyncio.run, serve())
        running.add_done_callback(
            lambda _: started.done() or started.set_exception(running.exception())
        )
        try:
            yield started.result()
        finally:
            stop.set_result(None)
        running.result()
