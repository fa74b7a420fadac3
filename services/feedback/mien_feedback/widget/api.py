"""The route that serves the widget. It is here so that it loads whenever a vote can be taken."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from mien_shared.infra.web.bundling import bundle
from mien_shared.infra.web.static import static_response


@cache
def _script() -> bytes:
    """One classic script, so that the elements exist before a framework sets their properties."""
    return bundle(Path(__file__).with_name("source") / "index.js")


def router() -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/widget.js")
    async def widget(request: Request) -> Response:
        # Any page may load it, so that one whose origin is not allowed can say so.
        return static_response(request, ".js", _script(), {"Access-Control-Allow-Origin": "*"})

    return routes
