"""Serves the busiest routes directly, bypassing FastAPI's router and dependency injection.

Those cost more than storing a vote does. The same function answers either way, so a request that
does not match, such as one with a malformed agent id, gets its error from FastAPI as usual.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from mien.ids import AGENT_ID
from mien.models.base import MAX_BODY_BYTES
from mien_shared.infra.web import errors
from mien_shared.infra.web.access import admit
from mien_shared.infra.web.bodies import read_body

Endpoint = TypeVar("Endpoint", bound=Callable[..., Awaitable[Any]])

_PARAMETERS = {"caller", "agent_id", "body", "request"}


def fast_path(endpoint: Endpoint) -> Endpoint:
    """Marks a POST route whose only parameters are `caller`, `agent_id`, `body` and `request`."""
    names = endpoint.__dict__["fast_path_parameters"] = set(inspect.signature(endpoint).parameters)
    assert names <= _PARAMETERS
    return endpoint


class FastPath:
    """ASGI middleware that calls the routes marked with `fast_path`, and passes on the rest."""

    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        self._app = app
        agent_id = rf"(?P<agent_id>(?!\.\.?/){AGENT_ID})"
        self._routes = [
            (re.compile(route.path.replace("{agentId}", agent_id)).fullmatch, route, names)
            for router in routers
            for route in router.routes
            if isinstance(route, APIRoute)
            and (names := route.endpoint.__dict__.get("fast_path_parameters"))
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for matches, route, names in self._routes if scope.get("method") == "POST" else ():
            if match := matches(scope["path"]):
                request = Request(scope, receive)
                try:
                    response = await _call(route, names, request, match.groupdict())
                    await response(scope, receive, send)
                except errors.EXPECTED_ERRORS as error:
                    await (await errors.problem_response(request, error))(scope, receive, send)
                return
        await self._app(scope, receive, send)


async def _call(
    route: APIRoute, names: set[str], request: Request, arguments: dict[str, Any]
) -> Response:
    arguments["caller"] = await admit(request)
    if "body" in names:
        arguments["body"] = await read_body(request, MAX_BODY_BYTES)
    if "request" in names:
        arguments["request"] = request
    result = await route.endpoint(**arguments)
    if isinstance(result, Response):
        return result
    content = result.model_dump_json(exclude_none=route.response_model_exclude_none)
    return Response(content, route.status_code or 200, media_type="application/json")
