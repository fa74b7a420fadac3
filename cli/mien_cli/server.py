"""Serving an app on a port until a signal says to stop."""

import asyncio
import gc
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mien_cli.logs import start_logging
from mien_cli.output import CommandError
from mien_shared.infra import tracing
from mien_shared.infra.retries import UnavailableError
from mien_shared.infra.settings import Settings, SettingsError

_SECONDS_TO_WRAP_UP = 3
_KEEP_ALIVE_SECONDS = 75
"""Longer than proxies keep an idle connection, so that none reuses one that is being closed."""
_ALLOCATIONS_A_COLLECTION = 50_000
"""A batch's rows then die by their counts, before the collector has walked them."""
_MOST_HEAD_BYTES = 256 * 1024
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise CommandError(
            f"Can't listen on {host}:{port}: {reason}. Choose another --port or --host."
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = _EVERY_ADDRESS.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Protocol(HttpToolsProtocol):
    """httptools would keep an address and headers of any size, for a caller with no key."""

    _head_bytes: int | None = 0
    """None while a body is being read."""

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The address and headers are too long.")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise a signal again on its way out, before the store had been closed."""
        yield


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket) -> AsyncIterator[None]:
    """On leaving, requests under way are finished first, or cut if they take too long."""
    patience = app.state.runtime.settings.shutdown_seconds
    config = uvicorn.Config(
        app,
        http=_Protocol,
        lifespan="off",
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=patience,
    )
    server = _Server(config)
    gc.freeze()  # or each full collection would walk all that has been imported, as requests wait
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
        if cut := server.server_state.tasks:  # they still have their records to write
            await asyncio.wait(cut, timeout=_SECONDS_TO_WRAP_UP)


async def forever() -> None:
    await asyncio.Event().wait()


def run(main: Coroutine[Any, Any, None], settings: Settings, name: str) -> None:
    """Run until done, or until SIGINT or SIGTERM cancels it."""
    start_logging(settings, name)
    loop_factory = None
    if sys.platform != "win32":
        import uvloop

        loop_factory = uvloop.new_event_loop
    try:
        with (
            tracing.exporting(name, os.environ),
            asyncio.Runner(loop_factory=loop_factory) as runner,
        ):
            runner.run(_until_terminated(main))
    except (SettingsError, UnavailableError) as error:
        main.close()
        raise CommandError(str(error)) from None
    except (KeyboardInterrupt, asyncio.CancelledError):
        pass


async def _until_terminated(main: Coroutine[Any, Any, None]) -> None:
    task = asyncio.current_task()
    assert task
    with suppress(NotImplementedError):  # Windows
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    await main
