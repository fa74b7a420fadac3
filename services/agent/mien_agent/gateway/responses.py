"""Sends the provider's answer to the gateway's caller, under Mien's own id and headers."""

import json
from collections.abc import Sequence
from typing import Any

from starlette.types import Receive, Send

from mien.models import Decision
from mien_shared.infra.llm.client import LlmError, RefusalError
from mien_shared.problems import Problem

CONVERSATION_HEADER = "Mien-Conversation-Id"

Failure = tuple[str, LlmError]
"""A provider's id, and the error that it failed with."""


def explain(failures: Sequence[Failure]) -> str:
    return ". ".join(f"The provider {name} {error}".rstrip(".") for name, error in failures)


async def wait_for_disconnect(receive: Receive) -> None:
    """Returns once the caller has disconnected."""
    while (await receive())["type"] != "http.disconnect":
        pass


class ResponseWriter:
    """Writes a completion, a stream or an error to the caller, in OpenAI's format."""

    def __init__(self, send: Send, decision: Decision) -> None:
        self._send = send
        self._has_started = False
        self._id = decision.interaction_id
        self._headers = {
            CONVERSATION_HEADER: decision.conversation_id,
            "Mien-Episode-Id": decision.episode_id,
            "Mien-Interaction-Id": decision.interaction_id,
            "Mien-Policy-Version": str(decision.policy_version),
            "Mien-Feedback-Token": decision.feedback_token,
        }

    async def send_completion(self, completion: dict[str, Any]) -> None:
        await self._send_json(200, completion | {"id": self._id})

    async def send_error(self, failures: Sequence[Failure]) -> None:
        """Sends a 502 or 504, but keeps the provider's status for a bad request or a rate limit."""
        _, last = failures[-1]
        status = 504 if last.status == 504 else 502
        if isinstance(last, RefusalError) and (last.blames_request or last.status == 429):
            status, wait = last.status, last.retry_after or ""
            if status == 429:
                self._headers["Retry-After"] = wait if wait.isascii() and wait.isdigit() else "1"
        await self._send_json(status, {"error": _error_of(status, failures)})

    async def start_stream(self) -> None:
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        await self._start(200, {"Content-Type": "text/event-stream; charset=utf-8", **unbuffered})

    async def send_chunk(self, chunk: dict[str, Any]) -> None:
        await self._write(f"data: {json.dumps(chunk | {'id': self._id})}\n\n", has_more=True)

    async def end_stream(self, failure: Failure | None) -> None:
        """Ends a broken stream with an error, as OpenAI's clients take a bare end for success."""
        last = "[DONE]"
        if failure:
            last = json.dumps({"id": self._id, "error": _error_of(502, [failure])})
        await self._write(f"data: {last}\n\n", has_more=False)

    async def abort(self, failure: Failure) -> None:
        """Ends the response with an error, whether or not a stream has begun."""
        await (self.end_stream(failure) if self._has_started else self.send_error([failure]))

    async def _send_json(self, status: int, value: dict[str, Any]) -> None:
        text = json.dumps(value)
        await self._start(
            status, {"Content-Type": "application/json", "Content-Length": str(len(text))}
        )
        await self._write(text, has_more=False)

    async def _start(self, status: int, more_headers: dict[str, str]) -> None:
        self._has_started = True
        named = (self._headers | more_headers).items()
        headers = [(name.lower().encode(), value.encode()) for name, value in named]
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def _write(self, text: str, *, has_more: bool) -> None:
        message = {"type": "http.response.body", "body": text.encode(), "more_body": has_more}
        await self._send(message)


def _error_of(status: int, failures: Sequence[Failure]) -> dict[str, Any]:
    """Builds the error. It keeps the provider's `type`, `code` and `param`, which callers read."""
    _, last = failures[-1]
    error = Problem(status, explain(failures)).openai_error
    if not isinstance(last, RefusalError):
        return error
    return error | last.error | ({} if last.blames_request else {"message": error["message"]})
