"""Raises one alert for each erasure that is stuck."""

from mien_learning.online.activity.alerts import ALERTS, StoredAlert
from mien_shared.infra.erasure.progress import stuck_erasures
from mien_shared.infra.store import Transaction, Writer


async def alert_on_stuck_erasures(writer: Writer) -> None:
    stuck = await stuck_erasures(writer.store, writer.clock())

    async def work(transaction: Transaction) -> None:
        now = transaction.now()
        for erasure_id, summary in stuck.items():
            if await transaction.get(ALERTS, id_ := f"alert_{erasure_id}") is None:
                alert = StoredAlert(
                    id=id_,
                    agent_id=None,
                    owner_id=None,
                    kind="erasure_stuck",
                    summary=summary,
                    created_at=now,
                    send_at=now,
                )
                transaction.put(ALERTS, alert)

    if stuck:
        await writer.run(work)
