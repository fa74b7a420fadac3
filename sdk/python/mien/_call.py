"""Describes one request to Mien, with the rules for parsing its response and for retrying it."""

import json
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import httpx
from pydantic_core import to_jsonable_python

from mien.errors import ApiError, UnreachableError

T = TypeVar("T")

_MAX_PAUSE_SECONDS = 60.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)

Outcome = httpx.Response | httpx.TransportError


@dataclass(frozen=True)
class Call(Generic[T]):
    """A request that is built once and may be sent many times, so a retry carries the same ids."""

    method: str
    path: str
    read: Callable[[bytes], T]
    body: Any = None
    query: Mapping[str, Any] = field(default_factory=dict)
    repeatable: bool = True
    """Whether it is safe to send again when the first attempt may have taken effect."""
    is_slow: bool = False
    """Whether the server waits for a model or works at length, so the read timeout is lifted."""

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        query = {k: to_jsonable_python(v) for k, v in self.query.items() if v is not None}
        # The standard encoder passes NaN and broken text on, for the server to name the field.
        content = None if self.body is None else json.dumps(self.body, default=to_jsonable_python)
        timeout = httpx.Timeout(http.timeout.connect, read=None) if self.is_slow else http.timeout
        return http.build_request(
            self.method, self.path, params=query, content=content, timeout=timeout
        )

    def pause_before_retry(self, outcome: Outcome, attempt: int) -> float | None:
        """Returns the seconds to wait before a retry, or None if this outcome is final."""
        backoff = min(0.25 * 2.0**attempt, 8.0) * random.uniform(0.5, 1)
        if isinstance(outcome, httpx.TransportError):
            return backoff if self.repeatable or isinstance(outcome, _NEVER_SENT) else None
        status = outcome.status_code
        if status == 429 or (self.repeatable and status in (502, 503, 504)):
            retry_after = outcome.headers.get("Retry-After", "")
            return (
                min(float(retry_after), _MAX_PAUSE_SECONDS) if retry_after.isdecimal() else backoff
            )
        return None

    def result(self, outcome: Outcome, url: httpx.URL) -> T:
        """Parses the response, or raises `ApiError` or `UnreachableError`."""
        if isinstance(outcome, httpx.TransportError):
            cause = str(outcome) or type(outcome).__name__
            raise UnreachableError(f"Mien did not answer at {url}: {cause}") from outcome
        if not outcome.is_success:
            raise ApiError(outcome.status_code, _detail(outcome))
        try:
            return self.read(outcome.content)
        except ValueError as error:
            raise ApiError(outcome.status_code, f"The answer from {url} is not Mien's") from error


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return response.text[:200] or response.reason_phrase
