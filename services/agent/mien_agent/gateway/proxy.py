"""One request's way to a provider and back. However it ends, it is recorded."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from fastapi import Response
from prometheus_client import Counter
from starlette.types import Receive, Scope, Send

from mien_agent.decisions.decider import PendingDecision
from mien_agent.gateway import responses
from mien_agent.gateway.recorder import Recorder
from mien_agent.gateway.requests import with_style
from mien_agent.gateway.stream_accumulator import StreamAccumulator, check_is_completion
from mien_agent.providers.directory import Upstream
from mien_shared.infra.llm.client import LlmClient, LlmError, RefusalError

log = logging.getLogger(__name__)

Piece = dict[str, Any]
"""A chunk, or a whole completion."""

_FAILURES = Counter("mien_provider_failures", "The gateway's calls that failed.", ["status"])
_FAILURES.labels(502)  # so that the first failures of an outage show as a rise


@dataclass(frozen=True, slots=True)
class ProxyRequest:
    body: dict[str, Any]
    draft: PendingDecision
    upstreams: list[Upstream]


class Proxy(Response):
    def __init__(self, llm: LlmClient, journal: Recorder, order: ProxyRequest) -> None:
        super().__init__()
        self._llm, self._journal, self._order = llm, journal, order
        self._upstream = order.upstreams[0]
        self._said = StreamAccumulator()
        self._is_recorded = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._opening = asyncio.create_task(self._journal.open(self._order.draft))
        outlet = responses.ResponseWriter(send, self._order.draft.decision)
        answering = asyncio.create_task(self._answer(outlet))
        hanging_up = asyncio.create_task(responses.wait_for_disconnect(receive))
        interruption = None
        try:
            await asyncio.wait([answering, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:  # Mien is stopping, and the time for requests has run out
            interruption = (self._upstream.provider.id, LlmError("was cut off as Mien stopped"))
            self._said.stop("cut", responses.explain([interruption]))
        hanging_up.cancel()
        answering.cancel()  # which closes the provider's connection, and so stops its work
        await asyncio.gather(answering, self._opening, return_exceptions=True)
        await self._record()
        if not answering.cancelled():
            answering.result()
        elif interruption:
            self._opening.result()
            await outlet.break_off(interruption)

    async def _answer(self, outlet: responses.ResponseWriter) -> None:
        """A fallback is tried only until the first piece has come: after that, it has been seen."""
        failures: list[responses.Failure] = []
        for upstream in self._order.upstreams:
            self._upstream = upstream
            async with aclosing(self._call()) as pieces:
                try:
                    first = await anext(pieces, None)
                    if first is None:
                        raise LlmError("sent an empty stream")
                except LlmError as error:
                    failures.append(self._failure(error))
                    # llama.cpp answers 400 for a model that it has lost.
                    is_pinned = self._order.draft.decision.route and len(failures) == 1
                    if isinstance(error, RefusalError) and error.blames_request and not is_pinned:
                        break
                    continue
                await asyncio.shield(self._opening)
                if self._order.body.get("stream"):
                    return await self._pass_stream(outlet, first, pieces)
                return await self._pass_whole(outlet, first)
        self._said.stop("failed", responses.explain(failures))
        await asyncio.shield(self._opening)
        await self._record()
        return await outlet.refuse(failures)

    async def _call(self) -> AsyncGenerator[Piece]:
        order, upstream = self._order, self._upstream

        body = with_style(order.body, order.draft.decision, upstream.provider, order.draft.profile)
        if not body.get("stream"):
            completion = await self._llm.complete(upstream.endpoint, body)
            check_is_completion(completion)
            yield completion
            return
        async with aclosing(self._llm.stream(upstream.endpoint, body)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _pass_whole(self, outlet: responses.ResponseWriter, completion: Piece) -> None:
        self._said.add(completion)
        self._said.stop("complete")
        await self._record()
        await outlet.send_whole(completion)

    async def _pass_stream(
        self, outlet: responses.ResponseWriter, first: Piece, rest: AsyncGenerator[Piece]
    ) -> None:
        said, failure = self._said, None
        await outlet.start_stream()
        chunk: Piece | None = first
        try:
            while chunk is not None:
                said.add(chunk)
                await outlet.send_chunk(chunk)
                chunk = await anext(rest, None)
            said.stop("cut")  # unless it gave a finish reason
        except LlmError as error:
            is_refusal = isinstance(error, RefusalError)
            if is_refusal or not said.has_finished:
                failure = self._failure(error)
                said.stop("failed" if is_refusal else "cut", responses.explain([failure]))
        await self._record()
        await outlet.end_stream(failure)

    def _failure(self, error: LlmError) -> responses.Failure:
        _FAILURES.labels(error.status).inc()
        log.warning("The provider %s %s", self._upstream.provider.id, error.unquoted)
        return self._upstream.provider.id, error

    async def _record(self) -> None:
        if not self._is_recorded:
            self._is_recorded = True
            order = self._order
            await self._journal.close(
                order.draft, order.body["messages"], self._upstream, self._said
            )
