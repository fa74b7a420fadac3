"""Keeps daily budgets of calls to a model. They are stored, so a restart doesn't refill them."""

from collections.abc import Mapping
from datetime import datetime

from mien.models.base import Model
from mien_shared.infra.store import Collection, Store, Transaction, fetch

EVERY_AGENT = "*"
"""Stands in for an agent's id in a budget that all agents share."""


class _Spending(Model):
    purpose: str
    agent_id: str
    day: str = ""
    calls: int = 0

    def on(self, moment: datetime) -> int:
        return self.calls if self.day == moment.date().isoformat() else 0


SPENDING = Collection(
    "spending", _Spending, key=("purpose", "agent_id"), holds="plumbing", agent_field="agent_id"
)


async def spend(transaction: Transaction, purpose: str, budgets: Mapping[str, int]) -> bool:
    """Takes one call from each agent's budget.

    If any is used up, it takes none and returns False.
    """
    now = transaction.now()
    rows = [await transaction.edit(SPENDING, purpose, agent_id) for agent_id in budgets]
    if any(row.on(now) >= budgets[row.agent_id] for row in rows):
        return False
    for row in rows:
        row.calls, row.day = row.on(now) + 1, now.date().isoformat()
    return True


async def refund(transaction: Transaction, purpose: str, *agent_ids: str) -> None:
    """Gives one call back to each agent's budget."""
    for agent_id in agent_ids:
        row = await transaction.edit(SPENDING, purpose, agent_id)
        row.calls = max(row.calls - 1, 0)


async def spent_on(store: Store, purpose: str, agent_id: str, moment: datetime) -> int:
    """Returns how many calls were spent on the day of `moment`."""
    row = await fetch(store, SPENDING, purpose, agent_id)
    return row.on(moment) if row else 0
