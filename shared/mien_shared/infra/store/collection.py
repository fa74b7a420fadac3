"""Declares a collection: what it holds, and how its rows are keyed and indexed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar

from mien.models.base import Model

M = TypeVar("M", bound=Model)
Part = str | int | datetime

BY_KEY = "key"
"""The name of the index on the key, which every collection has."""

# Ids are printable, so this ends a part and sorts before anything within one.
_SEPARATOR = "\x1f"


def encode_key(*parts: Part) -> str:
    """Joins parts into text that sorts as they do.

    Integers must not be negative, and times must be in UTC.
    """
    for part in parts:
        if not isinstance(part, str):
            return _SEPARATOR.join(map(_encode_part, parts))
    return _SEPARATOR.join(parts)  # type: ignore[arg-type]


def key_range(*prefix: Part) -> tuple[str, str]:
    """Returns exclusive bounds around every position that starts with these whole parts."""
    if not prefix:
        return "", "\U0010ffff"
    start = encode_key(*prefix)
    return start + _SEPARATOR, start + chr(ord(_SEPARATOR) + 1)


def readable_key(key: str) -> str:
    """Returns an encoded key with spaces between its parts, for people to read."""
    return key.replace(_SEPARATOR, " ")


def _encode_part(part: Part) -> str:
    if isinstance(part, str):
        return part
    return f"{part:020d}" if isinstance(part, int) else part.isoformat(timespec="microseconds")


@dataclass(frozen=True, eq=False)
class Collection(Generic[M]):
    """A named set of rows of one model.

    Rows are stored as JSON text, so nothing that a user names becomes a field in the database.
    """

    name: str
    model: type[M]
    key: tuple[str, ...]
    """The attributes that identify a row."""
    holds: Literal["records", "projection", "plumbing"]
    """What kind of data this is.

    Records are the source of truth, a projection can be rebuilt from them, and plumbing is Mien's
    own bookkeeping, such as leases.
    """
    indexes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each index's attributes. A row is left out of an index where one of them is None."""
    agent_field: str | None = None
    """The attribute that holds the agent's id, by which erasure finds a row."""
    user_field: str | None = None
    """The attribute that holds the user's id, by which erasure finds a row."""

    def parts_of(self, row: M) -> tuple[Part, ...]:
        return tuple([getattr(row, name) for name in self.key])

    def key_of(self, row: M) -> str:
        return encode_key(*self.parts_of(row))

    def positions(self, row: M, key: str) -> dict[str, str | None]:
        """Returns the row's position in each index.

        The key comes last, so no two rows share one.
        """
        positions: dict[str, str | None] = {}
        for index, attributes in self.indexes.items():
            parts = [getattr(row, name) for name in attributes]
            positions[index] = None if None in parts else encode_key(*parts, key)
        return positions

    def read(self, text: str) -> M:
        """Parses a stored row, ignoring unknown fields."""
        return self.model.model_validate_json(text, extra="ignore")
