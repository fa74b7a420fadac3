"""Serves `/widget.js` from the feedback service, so that it loads whenever votes can be stored."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from mien_shared.infra.web.static import static_response


@cache
def _script() -> bytes:
    return Path(__file__).with_name("widget.js").read_bytes()


def router() -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/widget.js")
    async def widget(request: Request) -> Response:
        # Any origin may load it, so that it can tell a page that its origin is not allowed to vote.
        return static_response(request, ".js", _script(), {"Access-Control-Allow-Origin": "*"})

    return routes
