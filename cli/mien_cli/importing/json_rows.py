"""Streams rows from JSON Lines and from JSON arrays of any size, each with its first line."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, TextIO

import ijson

from mien.models.base import MAX_BODY_BYTES
from mien_cli.importing.columns import field_named
from mien_cli.importing.rows import Row
from mien_cli.output import CommandError
from mien_shared.validation import JSON_DECODER

# The C backend silently turns half of a surrogate pair into "?", and rejects a whole file for the
# other half. This one passes them on, so that validation refuses just their row.
_IJSON = ijson.get_backend("python")
_CHUNK = 64 * 1024
_MAX_VALUE_LENGTH = 16 * MAX_BODY_BYTES
_MAX_DEPTH = 500
"""Keeps a row within Python's recursion limit for the code that validates it."""
_DEPTH_CHANGES = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_PAGING_FIELDS = {"nextCursor", "meta"}


def read_json_lines(text: TextIO) -> Iterator[Row]:
    for number, line in enumerate(text, 1):
        if line.strip():
            try:
                yield from _rows_in(number, JSON_DECODER.decode(line.lstrip("\ufeff")))
            except json.JSONDecodeError as error:
                yield Row(
                    number,
                    error=f"not JSON at column {error.colno}: {error.msg.removesuffix(' at')}",
                )
            except RecursionError:
                yield Row(number, error="nested too deeply")


def read_json(text: TextIO) -> Iterator[Row]:
    """Reads arrays of rows, or objects one after another, holding one at a time in memory."""
    is_in_array, depth, first_line, length = False, 0, 1, 0
    for line, chunk_length, events in _parse(text):
        length += chunk_length
        for event, value in events:
            if depth == 0:
                if event == ("end_array" if is_in_array else "start_array"):
                    is_in_array = not is_in_array
                    continue
                builder, first_line = ijson.ObjectBuilder(), line
            builder.event(event, _as_json_number(value) if event == "number" else value)
            depth += _DEPTH_CHANGES.get(event, 0)
            if depth > _MAX_DEPTH:
                raise CommandError(f"line {first_line}: nested too deeply")
            if depth == 0:
                length = 0
                if is_in_array:
                    yield Row.of(first_line, builder.value)
                else:
                    yield from _rows_in(first_line, builder.value)
        if length > _MAX_VALUE_LENGTH:
            raise CommandError(
                f"line {first_line if depth else line}: one JSON value is over "
                f"{_MAX_VALUE_LENGTH // 2**20} MiB. Save the rows as a bare array, or as JSON Lines"
            )


def _parse(text: TextIO) -> Iterator[tuple[int, int, list[tuple[str, Any]]]]:
    """Yields the line number, the length and the ijson events of each chunk of the text.

    ijson reports no positions, so no chunk is longer than one line.
    """
    events = ijson.sendable_list()
    parser = _IJSON.basic_parse_coro(events, multiple_values=True)
    line, last_filled_line = 1, 0
    try:
        while chunk := text.readline(_CHUNK):
            last_filled_line = last_filled_line if chunk.isspace() else line
            # ijson frees its buffer only when its input ends between tokens, as at a row's end.
            cut = chunk.rfind("}") + 1
            for part in filter(None, (chunk[:cut], chunk[cut:])):
                parser.send(part.encode())
            yield line, len(chunk), events
            events.clear()
            line += chunk.endswith("\n")
        if last_filled_line:
            parser.close()
            yield last_filled_line, 0, events
    except json.JSONDecodeError as error:  # it is in a string, which may have begun lines ago
        line -= error.doc.count("\n", error.pos)
        raise CommandError(f"line {line}: not JSON: {error.msg.removesuffix(' at')}") from None
    except ijson.JSONError as error:
        reason = _explain(error) if chunk else "the file ends before its last value does"
        raise CommandError(f"line {last_filled_line}: not JSON: {reason}") from None
    finally:
        with suppress(ijson.JSONError):  # an unfinished parser raises when it is collected
            parser.close()


def _explain(error: Exception) -> str:
    reason = re.sub(r" at \d+$", "", str(error))[:100]
    # Python's json module writes these, so files that were exported from pandas often have them.
    return reason + ". For NaN or Infinity, write null" * reason.endswith(("'N'", "'I'", "'-'"))


def _as_json_number(number: int | Decimal) -> Any:
    """Gives a number the type and the limits that it would have in JSON Lines."""
    return float(number) if isinstance(number, Decimal) else JSON_DECODER.decode(str(number))


def _rows_in(line: int, value: Any) -> Iterator[Row]:
    """Yields the value as one row, or the rows that it wraps, as in `{"items": [...]}`."""
    wrapped = list(value.keys() - _PAGING_FIELDS) if isinstance(value, dict) else []
    rows = value[wrapped[0]] if len(wrapped) == 1 else None
    for item in rows if isinstance(rows, list) and not _is_a_chat(wrapped[0], rows) else [value]:
        yield Row.of(line, item)


def _is_a_chat(name: str, items: list[Any]) -> bool:
    """Says whether the list is the messages of a single row, and not a list of rows."""
    has_roles = not items or any(isinstance(item, dict) and "role" in item for item in items)
    return has_roles and field_named(name) in ("messages", "prompt")
