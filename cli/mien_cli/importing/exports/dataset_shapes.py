"""Telling from a record's columns which kind of dataset it is a row of."""

from collections.abc import Mapping
from enum import StrEnum
from functools import lru_cache
from typing import Any

from mien_cli.importing.columns import field_named, folded


class Shape(StrEnum):
    COMPLETION = "TRL's prompt-completion format"
    CHAT = "TRL's language-modeling format"
    UNPAIRED = "TRL's unpaired-preference format"
    PAIR = "TRL's preference format"
    TEXT = "TRL's plain-text format"
    STEPWISE = "TRL's stepwise format"
    CHOICE = "Mien's choice-log format"


_COLUMNS = {
    Shape.COMPLETION: ("prompt", "completion"),
    Shape.CHAT: ("messages",),
    Shape.UNPAIRED: ("prompt", "completion", "label"),
    Shape.PAIR: ("prompt", "chosen", "rejected"),
    Shape.TEXT: ("text",),
    Shape.STEPWISE: ("prompt", "completions", "labels"),
    Shape.CHOICE: (
        *("name", "context", "candidates", "fallback", "chosen"),
        *("reward", "itemRewards", "label"),
    ),
}
_FOLDED_COLUMNS = {shape: {folded(name): name for name in own} for shape, own in _COLUMNS.items()}
# Not `id` or `source`, which datasets use for other things than Mien does.
_CARRIED = {"agent_id", "user_id", "conversation_id", "created_at", "metadata"}
_VERDICT_OR_REPLY = {"rating", "score", "signal", "reply"}
_ABOUT_A_REPLY = {"interaction_id", "steps", "items", "tags", "comment", "correction"}


def shape_of(record: Mapping[str, Any]) -> Shape | None:
    shape = shape_with(tuple(record))
    if shape is not Shape.CHAT:
        return shape
    messages = next(cell for name, cell in record.items() if column_named(shape, name))
    return shape if ends_with_a_reply(messages) else None


@lru_cache(maxsize=1024)
def shape_with(names: tuple[str, ...]) -> Shape | None:
    """None wherever the row could be one of Mien's own, since a shape implies a rating."""
    columns, fields = set(map(folded, names)), set(map(field_named, names)) - {None}
    if fields & _VERDICT_OR_REPLY:
        return None
    if {"chosen", "rejected"} <= columns and "interaction_id" not in fields:
        return Shape.PAIR
    if "candidates" in columns and columns & {"chosen", "reward"}:
        return Shape.CHOICE
    if fields & _ABOUT_A_REPLY:
        return None
    if "completion" in columns and "messages" not in columns:
        return Shape.UNPAIRED if "label" in columns else Shape.COMPLETION
    if {"completions", "labels"} <= columns:
        return Shape.STEPWISE
    if columns & {"chosen", "rejected"} and "prompt" in columns:
        return Shape.PAIR
    # A label or a reward may say that the reply is a bad one.
    if fields - {"prompt"} == {"messages"} and not columns & {"label", "reward"}:
        return Shape.CHAT
    return Shape.TEXT if "text" in columns and not fields & {"prompt", "messages"} else None


def column_named(shape: Shape, name: str) -> str | None:
    return _FOLDED_COLUMNS[shape].get(folded(name))


def is_carried(shape: Shape, name: str) -> bool:
    """Whether it is a field of Mien's that such a row may have too."""
    field = field_named(name)
    return field in _CARRIED and (shape, field) != (Shape.PAIR, "conversation_id")


def ends_with_a_reply(messages: Any) -> bool:
    last = messages[-1] if isinstance(messages, list) and messages else None
    return isinstance(last, dict) and last.get("role") == "assistant"
