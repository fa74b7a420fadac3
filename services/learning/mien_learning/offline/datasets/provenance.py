"""Records whose data each row of a dataset holds, as the tombstones that would erase it."""

from pydantic import Field

from mien.models.base import Model
from mien_shared.infra.erasure.tombstones import tombstone_of


def reply_tombstone(agent_id: str, interaction_id: str) -> str:
    """Returns the tombstone for rows from a reply that held a user's words without naming them."""
    return tombstone_of("reply", f"{agent_id}/{interaction_id}")


class RowTombstones(Model):
    """Each row's tombstones. It is kept beside a dataset's files, and never exported with them."""

    train: list[frozenset[str]] = Field(default_factory=list)
    eval: list[frozenset[str]] = Field(default_factory=list)

    @property
    def tombstones(self) -> frozenset[str]:
        return frozenset[str]().union(*self.train, *self.eval)
