"""A row as a file gave it, with its columns matched to Mien's fields."""

from dataclasses import dataclass, field
from typing import Any, Self

from mien_cli.importing.columns import field_named
from mien_cli.importing.exports.shapes import Tool, tool_that_writes

_FREE_TEXT = ("prompt", "reply", "comment", "correction")


class RowError(Exception):
    """One row is refused, for this reason."""


@dataclass(slots=True)
class Row:
    line: int
    fields: dict[str, Any] = field(default_factory=dict)
    unknown: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    tool: Tool | None = None
    original: dict[str, Any] = field(default_factory=dict)
    """The record as that tool wrote it. Such a row has no fields until it is translated."""

    @classmethod
    def of(cls, line: int, value: Any) -> Self:
        if not isinstance(value, dict):
            return cls(line, error="a row must be a JSON object")
        if tool := tool_that_writes(tuple(value)):
            return cls(line, tool=tool, original=value)
        row = cls(line)
        for name, cell in value.items():
            known = field_named(name)
            if isinstance(cell, str) and known not in _FREE_TEXT:
                cell = cell.strip()
            if cell is None or (cell == "" and known != "reply"):
                continue
            if known is None:
                row.unknown[name] = cell
            elif row.fields.setdefault(known, cell) is not cell and row.fields[known] != cell:
                row.error = f"{name}: another column gives this field a different value"
        return row
