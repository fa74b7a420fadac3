"""A row as a file gave it, with its columns matched to Mien's fields."""

from dataclasses import dataclass, field
from typing import Any, Self

from mien_cli.importing.columns import field_named
from mien_cli.importing.exports.dataset_shapes import Shape, column_named, is_carried, shape_of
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
    shape: Shape | None = None
    original: dict[str, Any] = field(default_factory=dict)
    """The record as that tool wrote it. Such a row has no fields until it is translated.

    Of a dataset's row, it is the columns of its shape, under their usual names.
    """

    @classmethod
    def of(cls, line: int, value: Any) -> Self:
        if not isinstance(value, dict):
            return cls(line, error="a row must be a JSON object")
        if tool := tool_that_writes(tuple(value)):
            return cls(line, tool=tool, original=value)
        shape = shape_of(value)
        row = cls(line, shape=shape)
        for name, cell in value.items():
            if shape and (column := column_named(shape, name)):
                row._give(row.original, column, name, cell)
                continue
            known = field_named(name) if not shape or is_carried(shape, name) else None
            if isinstance(cell, str) and known not in _FREE_TEXT:
                cell = cell.strip()
            if cell is None or (cell == "" and known != "reply"):
                continue
            if known is None:
                row.unknown[name] = cell
            else:
                row._give(row.fields, known, name, cell)
        # As in UltraFeedback, which repeats the chosen conversation for trainers that take one.
        if shape is Shape.PAIR and row.unknown.get("messages") == row.original.get("chosen"):
            row.unknown.pop("messages", None)
        return row

    def _give(self, cells: dict[str, Any], known: str, name: str, cell: Any) -> None:
        if cells.setdefault(known, cell) is not cell and cells[known] != cell:
            self.error = f"{name}: another column gives this field a different value"
