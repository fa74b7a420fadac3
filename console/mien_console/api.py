"""The routes that serve the console."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from mien_shared.infra.web.bundling import bundle
from mien_shared.infra.web.static import static_response
from mien_shared.problems import Problem

# With no trusted-types policy allowed, the browser refuses to parse any string as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"}


_SHEETS = ("vendor/uplot", "styles/base", "styles/shell", "styles/parts", "styles/pages")


@cache
def _files() -> dict[str, bytes]:
    folder = Path(__file__).with_name("static")
    return {
        "app.js": bundle(folder / "app.js"),
        "app.css": b"\n".join((folder / f"{name}.css").read_bytes() for name in _SHEETS),
        **{name: (folder / name).read_bytes() for name in ("index.html", "icon.svg")},
        "licenses.txt": (folder / "vendor/LICENSES.txt").read_bytes(),
    }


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
