"""The HTTP helpers that every service uses for auth, request bodies, errors and paging."""

from mien_shared.infra.web.access import AgentPath, Authenticated, NamePath, api_router
from mien_shared.infra.web.bodies import Body, JsonBody, submit_batch
from mien_shared.infra.web.fast_path import fast_path
from mien_shared.infra.web.openapi import takes
from mien_shared.infra.web.paging import Paged, Paging

__all__ = [
    "AgentPath",
    "Authenticated",
    "Body",
    "JsonBody",
    "NamePath",
    "Paged",
    "Paging",
    "api_router",
    "fast_path",
    "submit_batch",
    "takes",
]
