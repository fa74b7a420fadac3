"""Serves /docs, which is Swagger UI on the OpenAPI document.

It ships with Mien and may call no other host. The console keeps a key in this origin, so no script
from elsewhere may run in it.
"""

from pathlib import Path

from fastapi import APIRouter, Request, Response

from mien_shared.infra.web.static import static_response
from mien_shared.problems import Problem

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"}
_FILES = (
    "index.html",
    "start.js",
    "vendor/swagger-ui.js",
    "vendor/swagger-ui.css",
    "vendor/LICENSES.txt",
)


def router() -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/docs/{name:path}")
    async def reference_file(request: Request, name: str) -> Response:
        if name not in _FILES:
            raise Problem(404, "The reference has no such file")
        path = Path(__file__).parent / name
        return static_response(request, path.suffix, path.read_bytes(), _HEADERS)

    @routes.get("/docs")
    async def reference(request: Request) -> Response:
        return await reference_file(request, "index.html")

    return routes
