"""The blocking and asyncio clients. They have the same methods, from the same definitions."""

import asyncio
import functools
import inspect
import itertools
import os
import time
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, get_args

import httpx

from mien import _operations as operations
from mien._call import Call, Outcome
from mien.errors import MienError

DEFAULT_URL = "http://127.0.0.1:8100"

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def _connection(url: str | None, key: str | None, timeout: float) -> dict[str, Any]:
    url = url or os.environ.get("MIEN_URL") or DEFAULT_URL
    key = (key or os.environ.get("MIEN_KEY", "")).strip()
    if not url.startswith(("http://", "https://")):
        raise MienError(f"Mien's URL must start with http:// or https://, as in {DEFAULT_URL}")
    if not key:
        raise MienError("No key: pass key=, or set MIEN_KEY. `mien keys create` makes one.")
    if not (key.isascii() and key.isprintable()):
        raise MienError("The key holds a character that no key has. Copy it again.")
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    return {"base_url": url, "headers": headers, "timeout": timeout}


def _described_as(operation: Callable[..., Any], method: F) -> F:
    """Give `help()` the operation's name, text and arguments, and the type of its answer."""
    signature = inspect.signature(operation)
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    functools.update_wrapper(method, operation)
    method.__dict__["__signature__"] = signature.replace(
        parameters=[self, *signature.parameters.values()],
        return_annotation=get_args(signature.return_annotation)[0],
    )
    return method


def _blocking(operation: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._send(operation(*args, **kwargs))

    return _described_as(operation, method)


def _awaitable(
    operation: Callable[P, Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._send(operation(*args, **kwargs))

    return _described_as(operation, method)


class Client:
    """A connection to Mien that threads may share.

    `url` and `key` default to MIEN_URL and MIEN_KEY. A call that meets a network fault, a 429
    or a 502 to 504 is sent again up to `retries` times, with the same ids, so it counts once.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 30.0,
        retries: int = 4,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._http = httpx.Client(**_connection(url, key, timeout), transport=transport)
        self._retries = retries

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _send(self, call: Call[T]) -> T:
        request = call.request(self._http)
        outcome: Outcome
        for attempt in itertools.count():
            try:
                outcome = self._http.send(request)
            except httpx.TransportError as error:
                outcome = error
            pause = call.pause_before_retry(outcome, attempt)
            if pause is None or attempt >= self._retries:
                break
            time.sleep(pause)
        return call.result(outcome, self._http.base_url)

    create_agent = _blocking(operations.create_agent)
    get_agent = _blocking(operations.get_agent)
    list_agents = _blocking(operations.list_agents)
    update_agent = _blocking(operations.update_agent)
    delete_agent = _blocking(operations.delete_agent)
    decide = _blocking(operations.decide)
    report = _blocking(operations.report)
    report_batch = _blocking(operations.report_batch)
    get_interaction = _blocking(operations.get_interaction)
    list_interactions = _blocking(operations.list_interactions)
    feedback = _blocking(operations.feedback)
    feedback_batch = _blocking(operations.feedback_batch)
    get_feedback = _blocking(operations.get_feedback)
    list_feedback = _blocking(operations.list_feedback)
    withdraw_feedback = _blocking(operations.withdraw_feedback)
    status = _blocking(operations.status)
    get_summary = _blocking(operations.get_summary)
    list_summaries = _blocking(operations.list_summaries)
    get_reward = _blocking(operations.get_reward)
    list_policies = _blocking(operations.list_policies)
    rollback = _blocking(operations.rollback)
    resume = _blocking(operations.resume)
    approve = _blocking(operations.approve)
    name_version = _blocking(operations.name_version)
    list_days = _blocking(operations.list_days)
    list_actions = _blocking(operations.list_actions)
    get_conversation = _blocking(operations.get_conversation)
    get_relationship = _blocking(operations.get_relationship)
    exclude_rater = _blocking(operations.exclude_rater)
    readmit_rater = _blocking(operations.readmit_rater)
    list_exclusions = _blocking(operations.list_exclusions)
    save_preference = _blocking(operations.save_preference)
    list_preferences = _blocking(operations.list_preferences)
    delete_preference = _blocking(operations.delete_preference)
    forget_taste = _blocking(operations.forget_taste)
    set_archetype_rules = _blocking(operations.set_archetype_rules)
    list_archetype_rules = _blocking(operations.list_archetype_rules)
    create_key = _blocking(operations.create_key)
    list_keys = _blocking(operations.list_keys)
    revoke_key = _blocking(operations.revoke_key)


class AsyncClient:
    """`Client`, for asyncio."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 30.0,
        retries: int = 4,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._http = httpx.AsyncClient(**_connection(url, key, timeout), transport=transport)
        self._retries = retries

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def _send(self, call: Call[T]) -> T:
        request = call.request(self._http)
        outcome: Outcome
        for attempt in itertools.count():
            try:
                outcome = await self._http.send(request)
            except httpx.TransportError as error:
                outcome = error
            pause = call.pause_before_retry(outcome, attempt)
            if pause is None or attempt >= self._retries:
                break
            await asyncio.sleep(pause)
        return call.result(outcome, self._http.base_url)

    create_agent = _awaitable(operations.create_agent)
    get_agent = _awaitable(operations.get_agent)
    list_agents = _awaitable(operations.list_agents)
    update_agent = _awaitable(operations.update_agent)
    delete_agent = _awaitable(operations.delete_agent)
    decide = _awaitable(operations.decide)
    report = _awaitable(operations.report)
    report_batch = _awaitable(operations.report_batch)
    get_interaction = _awaitable(operations.get_interaction)
    list_interactions = _awaitable(operations.list_interactions)
    feedback = _awaitable(operations.feedback)
    feedback_batch = _awaitable(operations.feedback_batch)
    get_feedback = _awaitable(operations.get_feedback)
    list_feedback = _awaitable(operations.list_feedback)
    withdraw_feedback = _awaitable(operations.withdraw_feedback)
    status = _awaitable(operations.status)
    get_summary = _awaitable(operations.get_summary)
    list_summaries = _awaitable(operations.list_summaries)
    get_reward = _awaitable(operations.get_reward)
    list_policies = _awaitable(operations.list_policies)
    rollback = _awaitable(operations.rollback)
    resume = _awaitable(operations.resume)
    approve = _awaitable(operations.approve)
    name_version = _awaitable(operations.name_version)
    list_days = _awaitable(operations.list_days)
    list_actions = _awaitable(operations.list_actions)
    get_conversation = _awaitable(operations.get_conversation)
    get_relationship = _awaitable(operations.get_relationship)
    exclude_rater = _awaitable(operations.exclude_rater)
    readmit_rater = _awaitable(operations.readmit_rater)
    list_exclusions = _awaitable(operations.list_exclusions)
    save_preference = _awaitable(operations.save_preference)
    list_preferences = _awaitable(operations.list_preferences)
    delete_preference = _awaitable(operations.delete_preference)
    forget_taste = _awaitable(operations.forget_taste)
    set_archetype_rules = _awaitable(operations.set_archetype_rules)
    list_archetype_rules = _awaitable(operations.list_archetype_rules)
    create_key = _awaitable(operations.create_key)
    list_keys = _awaitable(operations.list_keys)
    revoke_key = _awaitable(operations.revoke_key)
