"""Sends one request to a provider and passes the answer back. However it ends, it is recorded."""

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

Payload = dict[str, Any]
"""One chunk of a stream, or a whole completion."""

_FAILURES = Counter("mien_provider_failures", "The gateway's calls that failed.", ["status"])
_FAILURES.labels(502)  # so that the first failures of an outage show as a rise


@dataclass(frozen=True, slots=True)
class ProxyRequest:
    body: dict[str, Any]
    pending: PendingDecision
    upstreams: list[Upstream]


class Proxy(Response):
    """A response that calls each provider in turn until one answers.

    The decision is written while the provider works, and nothing is sent to the caller until that
    write has committed.
    """

    def __init__(self, llm: LlmClient, recorder: Recorder, request: ProxyRequest) -> None:
        super().__init__()
        self._llm, self._recorder, self._request = llm, recorder, request
        self._upstream = request.upstreams[0]
        self._accumulator = StreamAccumulator()
        self._is_recorded = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._decision_write = asyncio.create_task(
            self._recorder.record_pending(self._request.pending)
        )
        writer = responses.ResponseWriter(send, self._request.pending.decision)
        answering = asyncio.create_task(self._answer(writer))
        disconnect = asyncio.create_task(responses.wait_for_disconnect(receive))
        interruption = None
        try:
            await asyncio.wait([answering, disconnect], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:  # Mien is stopping, and the time for requests has run out
            interruption = (self._upstream.provider.id, LlmError("was cut off as Mien stopped"))
            self._accumulator.stop("cut", responses.explain([interruption]))
        disconnect.cancel()
        answering.cancel()  # which closes the provider's connection, and so stops its work
        await asyncio.gather(answering, self._decision_write, return_exceptions=True)
        await self._record()
        if not answering.cancelled():
            answering.result()
        elif interruption:
            self._decision_write.result()
            await writer.abort(interruption)

    async def _answer(self, writer: responses.ResponseWriter) -> None:
        """Tries fallbacks only until the first chunk has come, since the caller then sees it."""
        failures: list[responses.Failure] = []
        for upstream in self._request.upstreams:
            self._upstream = upstream
            async with aclosing(self._call()) as payloads:
                try:
                    first = await anext(payloads, None)
                    if first is None:
                        raise LlmError("sent an empty stream")
                except LlmError as error:
                    failures.append(self._note_failure(error))
                    # llama.cpp answers 400 for a model that it has lost.
                    is_pinned = self._request.pending.decision.route and len(failures) == 1
                    if isinstance(error, RefusalError) and error.blames_request and not is_pinned:
                        break
                    continue
                await asyncio.shield(self._decision_write)
                if self._request.body.get("stream"):
                    return await self._forward_stream(writer, first, payloads)
                return await self._forward_completion(writer, first)
        self._accumulator.stop("failed", responses.explain(failures))
        await asyncio.shield(self._decision_write)
        await self._record()
        return await writer.send_error(failures)

    async def _call(self) -> AsyncGenerator[Payload]:
        request, upstream = self._request, self._upstream

        body = with_style(
            request.body, request.pending.decision, upstream.provider, request.pending.profile
        )
        if not body.get("stream"):
            completion = await self._llm.complete(upstream.endpoint, body)
            check_is_completion(completion)
            yield completion
            return
        async with aclosing(self._llm.stream(upstream.endpoint, body)) as chunks:
            async for chunk in chunks:
                yield chunk

    async def _forward_completion(
        self, writer: responses.ResponseWriter, completion: Payload
    ) -> None:
        self._accumulator.add(completion)
        self._accumulator.stop("complete")
        await self._record()
        await writer.send_completion(completion)

    async def _forward_stream(
        self, writer: responses.ResponseWriter, first: Payload, rest: AsyncGenerator[Payload]
    ) -> None:
        accumulator, failure = self._accumulator, None
        await writer.start_stream()
        chunk: Payload | None = first
        try:
            while chunk is not None:
                accumulator.add(chunk)
                await writer.send_chunk(chunk)
                chunk = await anext(rest, None)
            accumulator.stop("cut")  # unless it gave a finish reason
        except LlmError as error:
            is_refusal = isinstance(error, RefusalError)
            if is_refusal or not accumulator.has_finished:
                failure = self._note_failure(error)
                accumulator.stop("failed" if is_refusal else "cut", responses.explain([failure]))
        await self._record()
        await writer.end_stream(failure)

    def _note_failure(self, error: LlmError) -> responses.Failure:
        _FAILURES.labels(error.status).inc()
        log.warning("The provider %s %s", self._upstream.provider.id, error.unquoted)
        return self._upstream.provider.id, error

    async def _record(self) -> None:
        """Records the reply, the first time that it is called."""
        if not self._is_recorded:
            self._is_recorded = True
            request = self._request
            await self._recorder.record_reply(
                request.pending, request.body["messages"], self._upstream, self._accumulator
            )
