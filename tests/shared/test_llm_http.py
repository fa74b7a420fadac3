"""A streamed body reaches a slow caller whole, even if the server then breaks off."""

import asyncio
from contextlib import aclosing, asynccontextmanager

import aiohttp
import pytest

from mien_shared.infra.llm import http
from tests.support.waiting import eventually


@asynccontextmanager
async def response_of(body, ending):
    """Yields the response of a server that sends everything at once and then hangs up."""

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        headers = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        writer.write(b"%s%x\r\n%s\r\n%s" % (headers, len(body), body, ending))
        writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1")
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    async with (
        server,
        aclosing(http.HttpSession()) as session,
        await session.send("GET", url, 30) as response,
    ):
        yield response


async def test_a_body_that_arrives_with_the_break_is_not_lost():
    async with response_of(b"partial", ending=b"") as response:
        with http.read_ahead(response) as chunks:
            await eventually(response.content.exception)
            assert await anext(chunks) == b"partial"
            with pytest.raises(aiohttp.ClientPayloadError):
                await anext(chunks)


async def test_reading_ahead_pauses_at_its_limit_and_then_goes_on(monkeypatch):
    monkeypatch.setattr(http, "_MAX_READ_AHEAD_BYTES", 1000)
    body = bytes(range(256)) * 16_000
    async with response_of(body, ending=b"0\r\n\r\n") as response:
        with http.read_ahead(response) as chunks:
            await asyncio.sleep(0.1)
            received = [chunk async for chunk in chunks]
    assert len(received[0]) < len(body) / 2
    assert b"".join(received) == body
