"""What an agent keeps in mind about one user."""

from typing import Literal

from pydantic import Field

from mien.models.base import Id, Model


class NewPreference(Model):
    user_id: Id
    text: str = Field(min_length=1, max_length=500, pattern=r"\S")


class Preference(Model):
    id: str
    kind: Literal["saved", "implied"]
    """Saved by the app, or implied by the user's repeated tags."""
    text: str


class Memory(Model):
    """A list of the user's standing preferences, with their taste beside it."""

    items: list[Preference]
    next_cursor: None = None
    taste: dict[str, float] | None
    """The best guess for this user, where it differs from a stranger's."""
