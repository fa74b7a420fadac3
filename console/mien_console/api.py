"""Serves the console's page at `/`, and its modules and stylesheets under `/console/`."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from mien_shared.infra.web.static import static_response
from mien_shared.problems import Problem

# With no trusted-types policy allowed, the browser refuses to parse any string as markup.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {"Content-Security-Policy": _CONTENT_SECURITY_POLICY, "Referrer-Policy": "no-referrer"}
_STATIC = Path(__file__).with_name("static")


@cache
def _files() -> dict[str, bytes]:
    """Reads the static files once, by name, so that a request's path never reaches the disk.

    The page gets a preload link for every module. Without those, the browser would find each
    level of imports only after it had fetched the level before.
    """
    paths = sorted(path for path in _STATIC.rglob("*") if path.is_file())
    files = {path.relative_to(_STATIC).as_posix(): path.read_bytes() for path in paths}
    modules = [name for name in files if name.endswith(".js")]
    links = "\n    ".join(f'<link rel="modulepreload" href="console/{name}" />' for name in modules)
    files["index.html"] = files["index.html"].replace(b"<!-- modulepreload -->", links.encode())
    return files


def router() -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/console/{name:path}")
    async def console_file(request: Request, name: str) -> Response:
        if name not in _files():
            raise Problem(404, "The console has no such file")
        return static_response(request, Path(name).suffix, _files()[name], _HEADERS)

    @routes.api_route("/", methods=["GET", "HEAD"])
    async def console(request: Request) -> Response:
        return await console_file(request, "index.html")

    return routes
