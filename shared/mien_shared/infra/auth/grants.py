"""Ends the access of keys and tokens to an agent when it is transferred or deleted.

Every service reads these rows directly, as it does keys, so the change holds even while Kafka is
down.
"""

from datetime import datetime

from mien.models.base import Model, Time
from mien_shared.events.states import AgentState
from mien_shared.infra.auth.keys import KEYS
from mien_shared.infra.store import Collection, Transaction


class AgentAccess(Model):
    """Says which of an agent's tokens are valid. Only a transferred or deleted agent has one."""

    agent_id: str
    epoch: int = 0
    """Rises with each transfer and deletion. A token is valid only in the epoch of its issue."""
    is_deleted: bool = False
    reused_at: Time | None = None
    """When the id was given to a new agent. Older replies belong to the deleted one."""


class FormerOwner(Model):
    """Records that an owner has lost access to an agent."""

    owner_id: str
    agent_id: str


AGENT_ACCESS = Collection(
    "agent_access", AgentAccess, key=("agent_id",), holds="records", agent_field="agent_id"
)
FORMER_OWNERS = Collection(
    "former_owners",
    FormerOwner,
    key=("owner_id", "agent_id"),
    holds="records",
    agent_field="agent_id",
    user_field="owner_id",
)


async def end_grants(
    transaction: Transaction,
    agent: AgentState,
    former_owner: str | None,
    *,
    made_before: datetime | None = None,
) -> None:
    """Ends the agent's tokens and its former owner's rights, and takes it off keys.

    With `made_before`, keys created after that time are left alone.
    """
    access = await transaction.edit(AGENT_ACCESS, agent.id)
    access.epoch, access.is_deleted = agent.epoch, agent.deleted
    if former_owner:
        await transaction.edit(FORMER_OWNERS, former_owner, agent.id)
    await _restore_owner_access(transaction, agent)
    for key in await transaction.find(KEYS, "scoped"):
        if agent.id in (key.agent_ids or ()) and not (made_before and key.created_at > made_before):
            key.drop_agents({agent.id}, transaction.now())
            transaction.put(KEYS, key)


async def record_id_reuse(transaction: Transaction, agent: AgentState) -> None:
    """Records that a deleted agent's id now belongs to this new agent."""
    access = await transaction.edit(AGENT_ACCESS, agent.id)
    access.epoch, access.is_deleted, access.reused_at = agent.epoch, False, agent.created_at
    await _restore_owner_access(transaction, agent)


async def _restore_owner_access(transaction: Transaction, agent: AgentState) -> None:
    if agent.owner_id and (row := await transaction.get(FORMER_OWNERS, agent.owner_id, agent.id)):
        transaction.delete(FORMER_OWNERS, row)
