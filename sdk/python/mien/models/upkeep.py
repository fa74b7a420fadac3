"""Looking after stored data: erasing it, and rebuilding what was derived from it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Id, Model, Time

Erasable = Literal["user", "agent"]


class NewErasure(Model):
    user_id: Id | None = None
    """Erased with every agent."""
    agent_id: AgentId | None = None

    @model_validator(mode="after")
    def _check_one_subject(self) -> Self:
        if (self.user_id is None) == (self.agent_id is None):
            raise ValueError(
                "userId: give either it or `agentId`. A user is erased with all agents"
            )
        return self


class Erasure(Model):
    """It is also the tombstone that keeps its subject out, and so is kept for good."""

    id: str = Field(pattern=r"^(user|agent)_[0-9a-f]{32}$")
    """A hash of the erased id, which is itself stored nowhere."""
    created_at: Time
    state: Literal["erasing", "replacing models", "done"] = "erasing"
    waits_for: list[str] = Field(default_factory=list)
    """The services that have yet to finish."""
    failure: str | None = None
    """Why it is stuck, if it is. It is tried again every 30 seconds."""
    rows: dict[str, int] = Field(default_factory=dict)
    """How many were deleted or stripped, by collection, for it and any that ran with it."""
    retired_models: list[str] = Field(default_factory=list)
    serving_models: list[str] = Field(default_factory=list)
    """Trained on what was erased. Each is retired once it is no longer served."""


class NewReplay(Model):
    agent_id: AgentId | None = None
    """By default, all of them."""
    check_only: bool = False
    """Report the differences, and change nothing."""


class Difference(Model):
    """Between one live projection and its rebuilt twin."""

    missing: int = 0
    extra: int = 0
    changed: int = 0
    examples: list[str] = Field(default_factory=list)


class Replay(NewReplay):
    id: str
    created_at: Time
    ended_at: Time | None = None
    agents: int = 0
    records: int = 0
    differences: dict[str, Difference] = Field(default_factory=dict)
    """By collection. Empty if every count and reward came out the same."""
