"""Stores replays. One that is interrupted continues after its last finished agent."""

from datetime import datetime

from mien.models import Replay
from mien_shared.infra.store import Collection


class StoredReplay(Replay):
    last_agent_id: str = ""

    @property
    def waiting_since(self) -> datetime | None:
        return None if self.ended_at else self.created_at


REPLAYS = Collection(
    "learning_replays",
    StoredReplay,
    key=("id",),
    holds="plumbing",
    indexes={"waiting": ("waiting_since",)},
)
