"""The base class of every API model, the field types that they share, and the size limits."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from mien.ids import AGENT_ID, issuing_agent

MAX_BODY_BYTES = 8 * 1024 * 1024
MAX_RECORD_BYTES = 512 * 1024
MAX_TOKEN_BODY_BYTES = 64 * 1024
"""A feedback token is held by an untrusted browser, and one vote needs no more than this."""
MAX_BODY_VALUES = 300_000
"""Parsed JSON takes memory for each value. One record of the largest size always has fewer."""
MAX_LIST_ITEMS = 10_000
MAX_BATCH_ITEMS = 1000
MAX_ID_LENGTH = 200
NAME = r"[A-Za-z0-9_][A-Za-z0-9._-]{0,99}"

T = TypeVar("T")
_is_agent_id = re.compile(AGENT_ID).fullmatch


class Model(BaseModel):
    """A model whose fields are camelCase in JSON and snake_case in Python.

    Input may use either. An unknown field is an error. Code that reads responses and events passes
    `extra="ignore"` instead, so that a newer Mien may add fields.
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,  # a program uses few of them, and building all takes most of a second
    )


def _digits_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _check_id(value: str) -> str:
    # An issued id holds its agent's id, so it can be longer than one that a caller makes.
    if not (0 < len(value) <= MAX_ID_LENGTH and value.isprintable()) and not issuing_agent(value):
        raise ValueError(f"must be 1 to {MAX_ID_LENGTH} printable characters")
    return value


def check_agent_id(value: str) -> str:
    if not _is_agent_id(value):
        raise ValueError(f"must be 1 to {MAX_ID_LENGTH} letters, digits or any of ._:@-")
    if value in (".", ".."):
        raise ValueError("can't be . or .., which URLs drop")
    return value


def check_name(value: str) -> str:
    if not re.fullmatch(NAME, value):
        raise ValueError("must be 1 to 100 letters, digits or any of _.- and not start with . or -")
    return value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


def _not_a_bare_year(value: Any) -> Any:
    # A number is read as seconds since 1970, which would put "2025" in that year's first hour.
    if re.fullmatch(r"[+-]?\d{1,8}(\.\d*)?", str(value).strip()):
        raise ValueError("must be a time such as 2025-03-31T14:00:00Z")
    return value


def _in_utc(value: datetime) -> datetime:
    try:
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("must lie between the years 1 and 9999 in UTC") from None


Id = Annotated[
    str,
    BeforeValidator(_digits_as_text),
    AfterValidator(_check_id),
    WithJsonSchema({"type": "string", "minLength": 1}),
]
AgentId = Annotated[
    str,
    BeforeValidator(_digits_as_text),
    AfterValidator(check_agent_id),
    WithJsonSchema({"type": "string", "pattern": f"^{AGENT_ID}$"}),
]
Name = Annotated[
    str, AfterValidator(check_name), WithJsonSchema({"type": "string", "pattern": f"^{NAME}$"})
]
"""The name of a choice, dataset, model, experiment or variant.

It is safe in a URL or a file name.
"""
Unit = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
"""A number from 0 to 1."""
Signed = Annotated[float, Field(ge=-1, le=1), BeforeValidator(_not_boolean)]
"""A number from -1 to 1."""
Time = Annotated[datetime, AfterValidator(_in_utc)]
"""A time in UTC. One with no zone is taken to be in UTC."""
StatedTime = Annotated[Time, BeforeValidator(_not_a_bare_year)]
"""A time that a caller sends. A bare year is refused."""
Whole = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
"""An integer that is 0 or more."""


class Parameters(Model):
    """The base class of query parameters.

    It is built eagerly, since FastAPI warns about a model that is built later than its route.
    """

    model_config = ConfigDict(defer_build=False)


class Page(Model, Generic[T]):
    """One page of a list. More items may follow for as long as `nextCursor` is set."""

    items: list[T]
    next_cursor: str | None = None


class ProblemDetails(Model):
    """An error in the format of RFC 9457. `detail` names the cause and the remedy."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str


class Batch(Model, Generic[T]):
    """Up to 1,000 items in one request. Each is accepted or refused by itself."""

    items: list[T] = Field(max_length=MAX_BATCH_ITEMS)


class BatchResult(Model):
    """The result for one item of a batch: its `id` if it was accepted, or else an `error`."""

    id: str | None = None
    error: ProblemDetails | None = None


class BatchResults(Model):
    """The results for a batch, in the order of its items."""

    results: list[BatchResult]
