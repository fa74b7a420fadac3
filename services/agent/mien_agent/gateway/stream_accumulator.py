"""Assembles the reply that the gateway is passing on, so that it can be recorded.

Providers differ and some are broken, so whatever has an unexpected shape is skipped.
"""

from dataclasses import dataclass, field
from typing import Any

from mien.models import Ending
from mien_shared.infra.llm.client import LlmError
from mien_shared.infra.llm.messages import text_of

_ENDINGS: dict[str, Ending] = {
    "length": "truncated",
    "content_filter": "truncated",
    "error": "failed",
    "abort": "failed",
}

_KINDS_OF_CONTENT = ("content", "refusal", "tool_calls", "function_call", "audio", "images")


@dataclass
class _ToolCall:
    index: Any
    id: str
    name: str = ""
    arguments: str = ""


@dataclass
class StreamAccumulator:
    """Assembles a streamed reply. With `n` above 1, it keeps the first choice."""

    text: str = ""
    reasoning: str = ""
    finish_reason: str | None = None
    usage: dict[str, int] = field(default_factory=dict)
    error: str | None = None
    _stopped_as: Ending | None = None
    _has_content: bool = False
    _calls: list[_ToolCall] = field(default_factory=list)
    _unfinished: set[int] = field(default_factory=set)

    def add(self, payload: dict[str, Any]) -> None:
        """Adds one chunk of a stream, or a whole completion."""
        if isinstance(usage := payload.get("usage"), dict):
            self.usage = {k: n for k, n in usage.items() if type(n) is int and 0 <= n < 2**31}
        for choice in _objects_in(payload.get("choices")):
            index = choice["index"] if isinstance(choice.get("index"), int) else 0
            reason = text_of(choice.get("finish_reason"))
            if reason:
                self._unfinished.discard(index)
            elif index or not self.finish_reason:
                self._unfinished.add(index)
            if index == 0:
                for delta in _objects_in([choice.get("delta") or choice.get("message")]):
                    self._add_delta(delta)
                self.finish_reason = reason or self.finish_reason

    @property
    def has_finished(self) -> bool:
        """Whether every choice has given a finish reason."""
        return self.finish_reason is not None and not self._unfinished

    def stop(self, ending: Ending, error: str | None = None) -> None:
        """Notes how the reply ended.

        Without an error, the provider's finish reason overrides it.
        """
        self._stopped_as, self.error = ending, error

    @property
    def ending(self) -> Ending:
        ending = self._stopped_as or "abandoned"
        if self.finish_reason and not self.error:
            ending = _ENDINGS.get(self.finish_reason, "complete")
        return "failed" if ending == "complete" and not self._has_content else ending

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        return [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in self._calls
        ]

    def _add_delta(self, delta: dict[str, Any]) -> None:
        self._has_content |= any(delta.get(name) for name in _KINDS_OF_CONTENT)
        self.text += text_of(delta.get("content") or delta.get("refusal"))
        self.reasoning += text_of(delta.get("reasoning_content") or delta.get("reasoning"))
        for fragment in _objects_in(delta.get("tool_calls")):
            call = self._call_of(fragment)
            for function in _objects_in([fragment.get("function")]):
                call.name = call.name or text_of(function.get("name"))
                call.arguments += text_of(function.get("arguments"))

    def _call_of(self, fragment: dict[str, Any]) -> _ToolCall:
        """Finds or starts the tool call that a fragment belongs to.

        Fragments interleave, only a call's first has an id, and some servers number them all 0.
        """
        index, id_ = fragment.get("index"), text_of(fragment.get("id"))
        for call in reversed(self._calls):
            if call.index == index and id_ in ("", call.id):
                return call
        self._calls.append(_ToolCall(index, id_))
        return self._calls[-1]


def check_is_completion(completion: dict[str, Any]) -> None:
    """Raises if a 200 holds a failure and no message, so that a fallback can still be tried."""
    match completion["choices"][0]:
        case {"finish_reason": str(reason)} if _ENDINGS.get(reason) == "failed":
            raise LlmError(f"ended its answer with `{reason}`")
        case {"message": dict()}:
            return
    raise LlmError("answered with no message")


def _objects_in(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
