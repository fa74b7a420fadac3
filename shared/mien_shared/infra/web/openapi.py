"""Generates the OpenAPI document.

Routes validate their own bodies, and declare them with `takes`.
"""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel

_TAKES = "x-takes"


def takes(model: type[BaseModel], media_type: str = "application/json") -> dict[str, Any]:
    """Returns the `openapi_extra` that declares a route's body.

    The schema is built only when the document is requested.
    """
    return {_TAKES: (model, media_type)}


def _request_body(model: type[BaseModel], media_type: str) -> dict[str, Any]:
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def describe(routers: Iterable[APIRouter]) -> dict[str, Any]:
    """Returns the OpenAPI document for these routers."""
    app = FastAPI(
        title="Mien",
        summary="Feedback goes in, and a better behavior policy comes out.",
        version=version("mien"),
        separate_input_output_schemas=False,
    )
    for router in routers:
        for route in router.routes:
            if isinstance(route, APIRoute) and _TAKES in (extra := route.openapi_extra or {}):
                extra |= _request_body(*extra.pop(_TAKES))
        app.include_router(router)
    document = app.openapi()
    schemas = document["components"]["schemas"]
    for path in document["paths"].values():
        for operation in path.values():
            for content in operation.get("requestBody", {}).get("content", {}).values():
                for name, definition in content["schema"].pop("$defs", {}).items():
                    schemas.setdefault(name, definition)
    return document
