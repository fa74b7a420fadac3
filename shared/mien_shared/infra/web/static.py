"""Serving the files that ship with Mien. They need no credential, and hold no data."""

import hashlib
from collections.abc import Mapping

from fastapi import Request, Response

# Not `mimetypes`, which takes the machine's word for it.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def static_response(
    request: Request, suffix: str, content: bytes, headers: Mapping[str, str]
) -> Response:
    """A browser asks each time whether it has changed, so an upgrade never mixes two versions."""
    tag = f'"{hashlib.blake2b(content, digest_size=12).hexdigest()}"'
    own = {"ETag": tag, "Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff", **headers}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=own)
    return Response(content, headers=own, media_type=_MEDIA_TYPES.get(suffix, "text/plain"))
