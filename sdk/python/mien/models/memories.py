"""Models of what an agent remembers about one user."""

from typing import Literal

from pydantic import Field

from mien.models.base import Id, Model


class NewPreference(Model):
    """An instruction to add to one user's prompts, such as "Answer in Spanish"."""

    user_id: Id
    text: str = Field(min_length=1, max_length=500, pattern=r"\S")


class Preference(Model):
    """An instruction that is added to one user's prompts."""

    id: str
    kind: Literal["saved", "implied"]
    """Whether the app saved it, or the user's repeated tags implied it."""
    text: str


class Memory(Model):
    """A user's standing preferences, and the traits that have been learned for that user."""

    items: list[Preference]
    next_cursor: None = None
    taste: dict[str, float] | None
    """The best guess of the traits for this user, if it differs from that for a new user."""
