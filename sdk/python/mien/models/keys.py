"""API keys and what each may do."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Id, Model, Time

Role = Literal["admin", "app", "owner", "reviewer"]


class Grant(Model):
    role: Role
    name: Id | None = None
    agent_ids: list[AgentId] | None = Field(default=None, min_length=1, max_length=1000)
    """Limits an app or reviewer key to these agents."""
    can_create: bool = False
    """Lets an app key create and edit agents, and create owner keys."""
    owner_id: Id | None = None
    """Whose agents an owner key reaches."""
    reviewer_id: Id | None = None
    """Who a reviewer key rates as."""


class NewKey(Grant):
    @model_validator(mode="after")
    def _check_role(self) -> Self:
        if (self.role == "owner") != (self.owner_id is not None):
            raise ValueError("ownerId: an owner key needs one, and no other key takes one")
        if (self.role == "reviewer") != (self.reviewer_id is not None):
            raise ValueError("reviewerId: a reviewer key needs one, and no other key takes one")
        if self.agent_ids and self.role not in ("app", "reviewer"):
            raise ValueError("agentIds: only an app or reviewer key takes it")
        if self.can_create and self.role != "app":
            raise ValueError("canCreate: only an app key takes it")
        if self.agent_ids and self.can_create:
            raise ValueError(
                "canCreate: not with agentIds, since an owner key that it made would reach further"
            )
        return self


class Key(Grant):
    id: str
    created_at: Time
    created_by: str
    revoked_at: Time | None = None


class CreatedKey(Key):
    key: str = Field(repr=False)
    """The secret. Mien keeps only its hash, so this is the one time that it is shown."""


class Identity(Model):
    """The holder of a key, and what they may do."""

    role: Role
    agent_ids: list[str] | None
    owner_id: str | None
    reviewer_id: str | None
    rights: list[str]
    """Such as `read`, `review`, `steer` and `administer`."""
