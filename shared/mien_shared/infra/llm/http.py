"""HTTP to model servers. By aiohttp, since httpx adds over a millisecond more to each call."""

import asyncio
import urllib.request
from collections.abc import AsyncIterator
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx
from aiohttp.http import HttpProcessingError
from aiohttp.http_exceptions import ContentEncodingError

UNREACHED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)
BROKEN = (aiohttp.ClientError, HttpProcessingError)

_CONNECT_SECONDS = 5.0
_IDLE_SECONDS = 3.0
"""vLLM and llama.cpp close an idle connection after five."""
_UPLOAD_SECONDS = 3600.0
_LONGEST_HEADER = 64 * 1024
_WATCH_SECONDS = 1.0


class HttpSession:
    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # With a cap on connections, one slow provider could hold them all.
        connector = aiohttp.TCPConnector(
            limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=httpx.create_ssl_context()
        )
        return aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), max_field_size=_LONGEST_HEADER
        )

    async def aclose(self) -> None:
        if "_session" in self.__dict__:
            await self._session.close()

    async def send(
        self, method: str, url: str, longest_silence: float, **request: Any
    ) -> aiohttp.ClientResponse:
        limits = aiohttp.ClientTimeout(connect=_CONNECT_SECONDS, sock_read=longest_silence)
        # aiohttp counts silence only once all is sent, and a server may never read it all.
        to_send = _UPLOAD_SECONDS if "data" in request else _CONNECT_SECONDS
        async with asyncio.timeout(to_send + longest_silence):
            return await self._session.request(
                method, url, timeout=limits, proxy=_proxy_for(url), allow_redirects=False, **request
            )


async def chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """All that came before a break, too. aiohttp raises at once, though it holds unread bytes."""
    try:
        while piece := await _next_piece(response):
            yield piece
    except aiohttp.ClientPayloadError:
        yield b"".join(getattr(response.content, "_buffer", ()))
        raise


async def _next_piece(response: aiohttp.ClientResponse) -> bytes:
    """After a malformed chunk aiohttp hangs up, stops its own clock and never wakes the reader."""
    protocol = response.connection.protocol if response.connection else None
    while True:
        if protocol is not None and not protocol.connected:
            if piece := response.content.read_nowait():
                return piece
            if not response.content.at_eof():
                raise HttpProcessingError(message="malformed chunk")
        look_again = asyncio.timeout(_WATCH_SECONDS)
        try:
            async with look_again:
                return await response.content.readany()
        except TimeoutError:
            if not look_again.expired():
                raise


def describe(fault: Exception) -> str:
    """One of `UNREACHED` or `BROKEN` as a predicate. aiohttp's own words would hold the URL."""
    if isinstance(fault, aiohttp.ClientConnectorCertificateError):
        return (
            "has a certificate that has expired, is for another name, "
            "or is signed by no authority in SSL_CERT_FILE"
        )
    if isinstance(fault, aiohttp.ClientSSLError):
        return "failed the TLS handshake. Check whether its URL should start with http://"
    if isinstance(fault, UNREACHED):
        return "can't be reached"
    if isinstance(fault.__cause__, ContentEncodingError):
        return "sent an answer that can't be decompressed"
    if isinstance(fault, aiohttp.ClientResponseError | HttpProcessingError):
        return "sent an answer that is not readable HTTP"
    return "dropped the connection"


@lru_cache(maxsize=256)
def _proxy_for(url: str) -> str | None:
    """As `trust_env` would find it, but once, and not in a thread for each call."""
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
