"""Telling from a record's field names which tool wrote it."""

from functools import lru_cache
from typing import Literal

from mien_cli.importing.columns import field_named, folded

Tool = Literal["Open WebUI", "Langfuse"]

_LANGFUSE = {"id", "name", "source", "timestamp", "datatype"}
_OPEN_WEBUI = {"id", "created_at", "updated_at"}
_OPEN_WEBUI_PARTS = {"data", "meta", "snapshot"}
_ONLY_MIENS = {"rating", "score", "signal", "reply", "interaction_id"}


@lru_cache(maxsize=1024)
def tool_that_writes(names: tuple[str, ...]) -> Tool | None:
    if _ONLY_MIENS.intersection(map(field_named, names)):
        return None
    if _LANGFUSE.issubset(map(folded, names)):
        return "Langfuse"
    if _OPEN_WEBUI.issubset(names) and _OPEN_WEBUI_PARTS.intersection(names):
        return "Open WebUI"
    return None
