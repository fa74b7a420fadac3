"""Reads request bodies within their size limits, and validates a batch item by item."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from pydantic import ValidationError

from mien.models import Batch, BatchResult, BatchResults
from mien.models.base import MAX_BATCH_ITEMS, MAX_BODY_BYTES, MAX_TOKEN_BODY_BYTES
from mien_shared.infra.store import GroupCommit
from mien_shared.problems import Problem
from mien_shared.validation import describe_errors, parse_json

In = TypeVar("In")

_MAX_BYTES_DISCARDED = 8 * MAX_BODY_BYTES


@dataclass(frozen=True, slots=True)
class Body:
    """Parsed JSON that has yet to be validated, with its size in bytes."""

    value: Any
    size: int


async def read_body(request: Request, most_bytes: int) -> Body:
    """Reads and parses the body of an authenticated request. A feedback token has a lower limit."""
    chunks, size, is_token = [], 0, request.scope["caller"].token is not None
    most_bytes = MAX_TOKEN_BODY_BYTES if is_token else most_bytes
    async for chunk in request.stream():
        size += len(chunk)
        if size <= most_bytes:
            chunks.append(chunk)
        elif size > _MAX_BYTES_DISCARDED:
            break  # the excess is read up to here, since a client still sending can't see a 413
    if size > most_bytes and is_token:
        raise Problem(413, f"body: a feedback token may send {most_bytes // 1024} KiB; say less")
    if size > most_bytes:
        raise Problem(413, f"body: over {most_bytes // 2**20} MiB; send it in smaller parts")
    return Body(parse_json(b"".join(chunks)) if size else {}, size)


async def _read_json_body(request: Request) -> Body:
    return await read_body(request, MAX_BODY_BYTES)


JsonBody = Annotated[Body, Depends(_read_json_body)]


async def submit_batch(
    body: Body, prepare: Callable[[Any], Awaitable[In]], commits: GroupCommit[In, str]
) -> BatchResults:
    """Commits the items that `prepare` accepts, and returns each item's id or error, in order."""
    prepared: list[In | Problem] = []
    for item in _batch_items(body):
        try:
            prepared.append(await prepare(item))
        except Problem as problem:
            # A copy, since the original's traceback holds all of pydantic's errors.
            prepared.append(Problem(problem.status, problem.detail))
    valid = [item for item in prepared if not isinstance(item, Problem)]
    committed = iter(await commits.submit_many(valid, body.size))
    outcomes = [item if isinstance(item, Problem) else next(committed) for item in prepared]
    return BatchResults(
        results=[
            BatchResult(error=each.details) if isinstance(each, Problem) else BatchResult(id=each)
            for each in outcomes
        ]
    )


def _batch_items(body: Body) -> list[Any]:
    if isinstance(body.value, dict) and len(body.value) > 1:
        unknown = next(name for name in body.value if name != "items")
        raise Problem(422, f'{unknown[:80]}: unknown field; a batch is {{"items": [...]}}')
    try:
        return Batch[Any].model_validate(body.value).items
    except ValidationError as error:
        if error.errors()[0]["type"] == "too_long":
            detail = f"items: over {MAX_BATCH_ITEMS:,}; send them in several batches"
            raise Problem(413, detail) from None
        detail = f'{describe_errors(error.errors())}; a batch is {{"items": [...]}}'
        raise Problem(422, detail) from None
