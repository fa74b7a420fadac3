"""Truncates a request and its reply to what one record can hold."""

from typing import Any

from pydantic_core import to_json

from mien.models.base import MAX_RECORD_BYTES
from mien_shared.infra.llm.messages import INSTRUCTING_ROLES, text_of
from mien_shared.validation import MAX_DEPTH

_LEFT_OUT = "[left out]"
_BYTES_FOR_MESSAGES = MAX_RECORD_BYTES // 2
_BYTES_FOR_A_REPLY = MAX_RECORD_BYTES // 4
_BYTES_FOR_ANY_OTHER_PART = MAX_RECORD_BYTES // 10
_LONGEST_ATTACHMENT = 2000
_ATTACHMENT_FIELDS = ("url", "data", "file_data", "image_url")


class Truncator:
    """Truncates the parts of one record, and sets `has_cut` if anything was left out."""

    def __init__(self) -> None:
        self.has_cut = False

    def reply(self, text: str) -> str:
        return self.text(text, _BYTES_FOR_A_REPLY)

    def text(self, text: str, most_bytes: int = _BYTES_FOR_ANY_OTHER_PART) -> str:
        # Through UTF-16, which joins the halves of an emoji that came in two chunks.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        while (size := len(to_json(text))) > most_bytes:
            text, self.has_cut = text[: len(text) * most_bytes // size - 1], True
        return text

    def tool_calls(self, calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
        kept: list[dict[str, Any]] = self._storable(calls)
        if len(to_json(kept)) <= _BYTES_FOR_ANY_OTHER_PART:
            return kept
        self.has_cut = True
        return []

    def messages(self, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Keeps the latest messages that fit, and the opening instructions if there is room."""
        *earlier, last = messages
        kept = [self._storable(last)]
        if len(to_json(kept)) > _BYTES_FOR_MESSAGES:
            self.has_cut = True
            content = self.reply(text_of(last.get("content")))
            kept = [{"role": self.text(last["role"], 100), "content": content}]
        room = _BYTES_FOR_MESSAGES - len(to_json(kept))
        opening = []
        if earlier and earlier[0]["role"] in INSTRUCTING_ROLES:
            instructions = self._storable(earlier[0])
            if (size := len(to_json(instructions))) <= room // 2:
                opening, earlier, room = [instructions], earlier[1:], room - size
        for message in map(self._storable, reversed(earlier)):
            room -= len(to_json(message)) + 1
            if room < 0:
                self.has_cut = True
                break
            kept.append(message)
        return opening + kept[::-1]

    def _storable(self, value: Any, name: str = "", depth: int = 0) -> Any:
        """Replaces large attachments, deep nesting and out-of-range numbers with a placeholder."""
        if isinstance(value, str):
            if name not in _ATTACHMENT_FIELDS or len(value) <= _LONGEST_ATTACHMENT:
                return self.text(value, _BYTES_FOR_MESSAGES)
        elif isinstance(value, dict | list):
            if depth < MAX_DEPTH // 2:
                if isinstance(value, list):
                    return [self._storable(each, name, depth + 1) for each in value]
                return {self.text(k): self._storable(v, k, depth + 1) for k, v in value.items()}
        elif value is None or abs(value) < 2**63:  # which NaN is not
            return value
        self.has_cut = True
        return _LEFT_OUT
