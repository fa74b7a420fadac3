"""API keys and what each may do."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mien.models.base import AgentId, Id, Model, Time

Role = Literal["admin", "app", "owner"]


class Grant(Model):
    role: Role
    name: Id | None = None
    agent_ids: list[AgentId] | None = Field(default=None, min_length=1, max_length=1000)
    """Limits an app key to these agents."""
    can_create: bool = False
    """Lets an app key create and edit agents, and create owner keys."""
    owner_id: Id | None = None
    """Whose agents an owner key reaches."""


class NewKey(Grant):
    @model_validator(mode="after")
    def _check_role(self) -> Self:
        if (self.role == "owner") != (self.owner_id is not None):
            raise ValueError("ownerId: an owner key needs one, and no other key takes one")
        if self.role != "app" and (self.agent_ids or self.can_create):
            field = "agentIds" if self.agent_ids else "canCreate"
            raise ValueError(f"{field}: only an app key takes it")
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
