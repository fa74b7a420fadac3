"""Parses server-sent events."""

from collections.abc import AsyncIterator

_KEEP_ALIVES = (b"ping", b"keepalive", b"heartbeat")


async def events_in(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Yields each complete event's data.

    Lines are split as bytes, since as text U+2028 would end one too.
    """
    rest = kind = b""
    data: list[bytes] = []
    async for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            name, _, value = line.rstrip(b"\r").partition(b":")
            if name == b"data":
                data.append(value.strip())
            elif name == b"error":  # llama.cpp's own field
                data.append(b'{"error":%s}' % value)
            elif name == b"event":
                kind = value.strip()
            elif not line.strip():
                if any(data) and kind not in _KEEP_ALIVES:
                    yield b"\n".join(data)
                data, kind = [], b""
    if b"data:[DONE]" in (rest.strip().replace(b" ", b""), b"data:" + b"".join(data)):
        yield b"[DONE]"  # some servers hang up without its blank line
