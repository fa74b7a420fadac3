"""Serves the files that ship with Mien. They need no credential, and hold no user's data."""

import hashlib
from collections.abc import Mapping

from fastapi import Request, Response

# `mimetypes` reads the machine's configuration, and a browser refuses a module of the wrong type.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def static_response(
    request: Request, suffix: str, content: bytes, headers: Mapping[str, str]
) -> Response:
    """Returns the file with an ETag, or a 304 if the browser already has this version.

    The browser revalidates on every load, so it never runs a cached file from before an upgrade.
    """
    etag = f'"{hashlib.blake2b(content, digest_size=12).hexdigest()}"'
    headers = {
        "ETag": etag,
        "Cache-Control": "no-cache",
        "X-Content-Type-Options": "nosniff",
        **headers,
    }
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES.get(suffix, "text/plain"))
