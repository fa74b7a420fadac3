"""Models of API keys and what each may do."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Id, Model, Time

Role = Literal["admin", "app", "owner", "reviewer"]


class Grant(Model):
    """The role of an API key, and the limits on it."""

    role: Role
    name: Id | None = None
    agent_ids: list[AgentId] | None = Field(default=None, min_length=1, max_length=1000)
    """Limits an app or reviewer key to these agents."""
    can_create: bool = False
    """Lets an app key create and edit agents, and create owner keys."""
    owner_id: Id | None = None
    """The owner whose agents an owner key can access."""
    reviewer_id: Id | None = None
    """The reviewer whom a reviewer key rates as."""


class NewKey(Grant):
    """An API key to create. An owner key needs `ownerId`, and a reviewer key `reviewerId`."""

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
    """An API key, without its secret."""

    id: str
    created_at: Time
    created_by: str
    revoked_at: Time | None = None


class CreatedKey(Key):
    """An API key that has just been created, with the secret that is shown only this once."""

    key: str = Field(repr=False)
    """The secret. Mien stores only its hash."""


class Identity(Model):
    """The holder of a key, and what they may do."""

    role: Role
    agent_ids: list[str] | None
    owner_id: str | None
    reviewer_id: str | None
    rights: list[str]
    """What the key may do, such as `read`, `review`, `steer` and `administer`."""
