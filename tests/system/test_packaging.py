import json
import re
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.support.stack import ROOT

FOLDERS = ("cli", "console", "sdk/python", "services/*", "shared")


def test_the_wheel_holds_every_source_file(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    packaged = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    assert packaged == {
        path.relative_to(package.parent).as_posix()
        for package in (one for folder in FOLDERS for one in ROOT.glob(f"{folder}/mien*"))
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_sdks_own_wheel_holds_the_client_and_needs_no_server_library(tmp_path):
    builder = WheelBuilder(str(ROOT / "sdk/python"))
    (wheel,) = builder.build(directory=str(tmp_path), versions=["standard"])
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    assert "mien/client.py" in names
    assert {name.split("/")[0] for name in names} == {"mien"}
    needed = {one.name for one in builder.metadata.core.dependencies_complex.values()}
    assert needed == {"httpx", "pydantic"}
    assert builder.metadata.version == WheelBuilder(str(ROOT)).metadata.version


def test_importing_the_sdk_loads_no_server_library():
    code = "import json, sys, mien; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True).stdout)
    assert not {"fastapi", "numpy", "mien_shared"} & set(loaded)


async def test_every_reference_in_the_openapi_document_resolves(mien):
    response = await mien.call("GET", "/openapi.json", key=None)
    referred = set(re.findall(r'"\$ref":"#/components/schemas/([^"]+)"', response.text))
    assert (
        {"Feedback", "Signal", "Bounds"}
        <= referred
        <= set(response.json()["components"]["schemas"])
    )
    assert "$defs" not in response.text
