"""Translates TRL's dataset formats. Each reply in a row becomes a rated row in Mien's format."""

import re
from itertools import takewhile
from typing import Any

from mien.models import Rating
from mien.models.feedback import read_rating
from mien_cli.importing.columns import normalize_name
from mien_cli.importing.exports.dataset_formats import DatasetFormat, ends_with_a_reply
from mien_cli.importing.ids import digest
from mien_cli.importing.rows import Row, RowError
from mien_shared.infra.llm.messages import text_of

Chat = list[dict[str, Any]]

UNSUPPORTED_FORMATS = {
    DatasetFormat.TEXT: "text: plain text has no prompt, so no part of it is a reply to rate. "
    "Split it into prompt and completion",
    DatasetFormat.STEPWISE: "completions: stepwise supervision can't be imported. "
    "Join the steps into one completion, with one label",
}
_NAMES_FOR_A_PROMPT = {"question", "instruction", "input", "query", "messages", "conversations"}
_THROUGH_THE_LAST_WHOLE_WORD = re.compile(r".*\S(?=\s)", re.DOTALL)


def from_trl(row: Row, fields: dict[str, Any]) -> list[dict[str, Any]]:
    cells = row.original
    if row.dataset_format is DatasetFormat.PAIR:
        return _pair(row, fields["agent_id"])
    column = "messages" if row.dataset_format is DatasetFormat.CHAT else "completion"
    rating = _thumb(cells["label"]) if row.dataset_format is DatasetFormat.UNPAIRED else "up"
    own = _exchange(cells, column) | {"rating": rating}
    # Unpairing a ranking labels its middle replies both ways. On one interaction they would cancel.
    setting = {name: str(cell) for name, cell in fields.items() if name != "metadata"}
    return [own | {"interaction_id": f"log_{digest([setting, own])}"}]


def _thumb(label: Any) -> Rating:
    try:
        return read_rating(label)
    except ValueError:
        found = "missing" if label in (None, "") else repr(label)[:40]
        raise RowError(f"label: must be true or false, and is {found}") from None


def _pair(row: Row, agent_id: str) -> list[dict[str, Any]]:
    cells = row.original
    for column in ("chosen", "rejected"):
        if column not in cells:
            raise RowError(f"{column}: missing. A pair needs both chosen and rejected")
    if "prompt" not in cells and all(isinstance(cell, str) for cell in cells.values()):
        if misnamed := [
            name for name in row.unknown if normalize_name(name) in _NAMES_FOR_A_PROMPT
        ]:
            raise RowError(f"prompt: missing. If {misnamed[0]!r} holds it, rename that column")
        cells = _with_shared_opening_as_prompt(cells["chosen"], cells["rejected"])
    chosen, rejected = _exchange(cells, "chosen"), _exchange(cells, "rejected")
    if chosen["messages"] != rejected["messages"]:
        raise RowError(
            "chosen and rejected differ before their last message, so they answer different prompts"
        )
    _check_differ(chosen["reply"], rejected["reply"])
    own = {"conversation_id": f"pair_{digest([agent_id, chosen, rejected])}"}
    # In the order of a regeneration, which is what a repeated prompt is taken for.
    return [own | rejected | {"rating": "down"}, own | chosen | {"rating": "up"}]


def _check_differ(chosen: str, rejected: str) -> None:
    if chosen.strip() == rejected.strip():
        raise RowError("chosen and rejected are the same, so the row prefers neither")


def _with_shared_opening_as_prompt(chosen: str, rejected: str) -> dict[str, Any]:
    _check_differ(chosen, rejected)
    common = takewhile(lambda both: both[0] == both[1], zip(chosen, rejected, strict=False))
    shared = "".join(character for character, _ in common)
    if words := _THROUGH_THE_LAST_WHOLE_WORD.match(shared):
        shared = words[0]
    elif shared.isascii():  # other scripts may have no spaces between words
        raise RowError("prompt: missing, and chosen and rejected don't start with the same words")
    return {"prompt": shared, "chosen": chosen[len(shared) :], "rejected": rejected[len(shared) :]}


def _exchange(cells: dict[str, Any], column: str) -> dict[str, Any]:
    chat = _chat(column, cells[column], "assistant")
    if not ends_with_a_reply(chat):
        raise RowError(f"{column}: must end with an assistant's message, not {chat[-1]['role']!r}")
    *messages, last = chat
    if last.get("tool_calls"):
        raise RowError(f"{column}: ends with a tool call, and only a reply in text can be imported")
    if not (reply := text_of(last.get("content"))).strip():
        raise RowError(f"{column}: the reply has no text")
    prompt = cells.get("prompt")
    # Beside a whole conversation, a prompt in plain text only repeats one of its messages.
    if isinstance(prompt, list) or not any(message["role"] == "user" for message in messages):
        if "prompt" not in cells:
            raise RowError(f"prompt: missing, and {column} has no user's message before its reply")
        opening = _chat("prompt", prompt, "user")
        messages = messages if messages[: len(opening)] == opening else opening + messages
    if not any(message.get("content") for message in messages):
        raise RowError("prompt: none of its messages has content")
    return {"messages": messages, "reply": reply}


def _chat(column: str, cell: Any, role: str) -> Chat:
    if cell in (None, []) or (isinstance(cell, str) and not cell.strip()):
        raise RowError(f"{column}: is empty")
    if isinstance(cell, str):
        return [{"role": role, "content": cell}]
    messages = cell if isinstance(cell, list) else [cell]
    if not all(isinstance(one, dict) and isinstance(one.get("role"), str) for one in messages):
        example = f'[{{"role": "{role}", "content": "Hello"}}]'
        raise RowError(f"{column}: must be text, or messages that have roles, as in {example}")
    return messages
