"""Turns untrusted bytes into a model that every store can keep, for both HTTP and Kafka."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from mien.models.base import MAX_BODY_VALUES, MAX_LIST_ITEMS, MAX_RECORD_BYTES, Model
from mien_shared.problems import Problem

M = TypeVar("M", bound=Model)
Path = tuple[str | int, ...]

MAX_DEPTH = 32
_INTEGER_LIMIT = 2**63
_UNION_MEMBER = re.compile(r"(list|dict|literal|function-\w+)\[")
_MAX_ERRORS_SHOWN = 5
_SLICE_BYTES = 64 * 1024
_REWORDED = {
    "extra_forbidden": "unknown field; check its spelling against /docs",
    "missing": "required",
    "model_type": "must be a JSON object",
    "dict_type": "must be a JSON object",
}


def _bounded_integer(digits: str) -> int:
    # Python refuses to read a very long integer. One at the limit is refused by name later.
    return int(digits) if len(digits) <= 20 else _INTEGER_LIMIT


JSON_DECODER = json.JSONDecoder(parse_int=_bounded_integer)


def parse_json(content: bytes) -> Any:
    """Parses JSON, or raises a `Problem`.

    It lets NaN and lone surrogates through, so that `validated` can refuse just their record.
    """
    if _has_too_many_values(content):
        raise Problem(422, f"body: over {MAX_BODY_VALUES:,} JSON values; send it in smaller parts")
    try:
        return JSON_DECODER.decode(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Problem(422, f"body: byte {error.start} is not UTF-8; send JSON as UTF-8") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Problem(422, f"body: not JSON at {where}: {error.msg.removesuffix(' at')}") from None
    except RecursionError:
        raise Problem(422, f"body: nested more than {MAX_DEPTH} levels deep") from None


def count_values(content: bytes) -> int:
    """Returns an upper bound on the values in JSON, without parsing it.

    Commas in strings count too.
    """
    return 1 + sum(map(content.count, (b",", b"[", b"{")))


def _has_too_many_values(content: bytes) -> bool:
    if count_values(content) <= MAX_BODY_VALUES:
        return False
    # With escapes gone, every other piece between quotes is outside a string.
    plain, values, is_inside = content.replace(b"\\\\", b"").replace(b'\\"', b""), 1, 0
    for start in range(0, len(plain), _SLICE_BYTES):
        pieces = plain[start : start + _SLICE_BYTES].split(b'"')
        values += count_values(b"".join(pieces[is_inside::2])) - 1
        is_inside = (is_inside + len(pieces) - 1) % 2
        if values > MAX_BODY_VALUES:
            return True
    return False


def validated(model: type[M], value: Any, *, is_record: bool = True) -> M:
    """Validates parsed JSON as a model, or raises a `Problem`. `is_record` also limits its size."""
    check_storable(value)
    if is_record:
        check_size(len(to_json(value)))
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise Problem(422, describe_invalid(error)) from None


def check_size(record_bytes: int) -> None:
    if record_bytes > MAX_RECORD_BYTES:
        limit = MAX_RECORD_BYTES // 1024
        raise Problem(413, f"record: {record_bytes:,} bytes is over {limit} KiB; send less text")


def check_storable(value: Any, path: Path = ()) -> None:
    """Refuses what JSON parsers accept but a database, a broker or another parser would not."""
    if isinstance(value, str):
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise _refusal(path, "holds a lone surrogate; send valid Unicode") from None
    elif isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise _refusal(path[:1], f"nested more than {MAX_DEPTH} levels deep")
        if len(value) > MAX_LIST_ITEMS:
            raise _refusal(path, f"over {MAX_LIST_ITEMS:,} entries; send fewer")
        for name in value if isinstance(value, dict) else ():
            check_storable(name, (*path, name))
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            check_storable(child, (*path, key))
    elif isinstance(value, float) and not math.isfinite(value):
        raise _refusal(path, "must be a finite number")
    elif isinstance(value, int) and not -_INTEGER_LIMIT <= value < _INTEGER_LIMIT:
        raise _refusal(path, "too large; an integer must fit in 64 bits")


def describe_invalid(error: ValidationError) -> str:
    return describe_errors(
        error.errors(include_url=False, include_context=False, include_input=False)
    )


def describe_errors(errors: Iterable[Mapping[str, Any]]) -> str:
    """Formats pydantic's errors as `field: what is wrong`. The refused values are left out."""
    lines = []
    for error in islice(errors, _MAX_ERRORS_SHOWN):
        message = _REWORDED.get(error["type"]) or error["msg"].removeprefix("Value error, ")
        names_its_field = not error["loc"] and error["type"] == "value_error"
        lines.append(message if names_its_field else f"{_dotted(error['loc'])}: {message}")
    return "; ".join(lines)


def _refusal(path: Path, reason: str) -> Problem:
    return Problem(422, f"{_dotted(path)}: {reason}")


def _dotted(path: Path) -> str:
    # Pydantic names the member of a union that failed, as in `list[function-after[...]]`.
    names = (str(name) for name in path if not _UNION_MEMBER.match(str(name)))
    return ".".join(name[:80] for name in names) or "body"
