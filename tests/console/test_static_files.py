"""How the files of the console and the widget are served. These tests need no browser or Node."""

import re
import runpy

import pytest
from fastapi import FastAPI
from httpx import ASGITransport, AsyncClient

from mien_console import api as console
from mien_feedback.widget import api as widget
from mien_shared.infra.web.errors import install_error_handlers
from tests.support.stack import ROOT


@pytest.fixture
async def http():
    app = FastAPI()
    install_error_handlers(app)
    app.include_router(console.router())
    app.include_router(widget.router())
    async with AsyncClient(transport=ASGITransport(app), base_url="http://mien") as http:
        yield http


async def test_the_widget_bundle_is_up_to_date(http):
    header, _, code = (await http.get("/widget.js")).text.partition("\n")
    widget_header = runpy.run_path(str(ROOT / "scripts/vendor"))["widget_header"]
    assert header == widget_header(code), "run `scripts/vendor widget`"


async def test_every_file_is_revalidated_by_its_etag(http):
    linked = re.findall(r'href="(console/.+?)"', (await http.get("/")).text)
    assert "console/lib/api.js" in linked
    for path in ("/", "/widget.js", *linked):
        response = await http.get(path)
        assert (response.status_code, response.headers["cache-control"]) == (200, "no-cache"), path
        again = await http.get(path, headers={"If-None-Match": response.headers["etag"]})
        assert (again.status_code, again.content) == (304, b""), path
        assert (await http.get(path, headers={"If-None-Match": '"old"'})).status_code == 200, path


@pytest.mark.parametrize("name", ["%2E%2E/api.py", "api.py", "lib", "lib/missing.js", "%00"])
async def test_only_the_static_files_are_served(http, name):
    assert (await http.get(f"/console/{name}")).status_code == 404
