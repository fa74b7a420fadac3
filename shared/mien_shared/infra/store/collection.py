"""The declaration of a collection: what it holds, and how its rows are found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, Literal, TypeVar

from mien.models.base import Model

M = TypeVar("M", bound=Model)
Part = str | int | datetime

BY_KEY = "key"
"""The index that every collection has."""

# Ids are printable, so this ends a part and sorts before anything within one.
_END_OF_PART = "\x1f"


def encode_key(*parts: Part) -> str:
    """Text that sorts as the parts do. Integers must not be negative; times must be in UTC."""
    for part in parts:
        if not isinstance(part, str):
            return _END_OF_PART.join(map(_encode_part, parts))
    return _END_OF_PART.join(parts)  # type: ignore[arg-type]


def key_range(*prefix: Part) -> tuple[str, str]:
    """Exclusive bounds around every position that starts with these whole parts."""
    if not prefix:
        return "", "\U0010ffff"
    start = encode_key(*prefix)
    return start + _END_OF_PART, start + chr(ord(_END_OF_PART) + 1)


def spelt_out(key: str) -> str:
    return key.replace(_END_OF_PART, " ")


def _encode_part(part: Part) -> str:
    if isinstance(part, str):
        return part
    return f"{part:020d}" if isinstance(part, int) else part.isoformat(timespec="microseconds")


@dataclass(frozen=True, eq=False)
class Collection(Generic[M]):
    """Rows are kept as JSON text, so nothing that a user names becomes a database's field."""

    name: str
    model: type[M]
    key: tuple[str, ...]
    """The attributes that identify a row."""
    holds: Literal["records", "projection", "plumbing"]
    """Records are the truth. A projection can be rebuilt from them."""
    indexes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each index's attributes. A row is left out of an index where one of them is None."""
    agent_field: str | None = None
    user_field: str | None = None

    def parts_of(self, row: M) -> tuple[Part, ...]:
        return tuple([getattr(row, name) for name in self.key])

    def key_of(self, row: M) -> str:
        return encode_key(*self.parts_of(row))

    def positions(self, row: M, key: str) -> dict[str, str | None]:
        """The row's place in each index. Its key comes last, so no two rows share a place."""
        positions: dict[str, str | None] = {}
        for index, attributes in self.indexes.items():
            parts = [getattr(row, name) for name in attributes]
            positions[index] = None if None in parts else encode_key(*parts, key)
        return positions

    def read(self, text: str) -> M:
        return self.model.model_validate_json(text, extra="ignore")
