"""Drops old transcripts. The other services drop their copies when they see the event."""

from datetime import timedelta

from mien_agent.interactions.collections import INTERACTIONS, record
from mien_shared.infra.store import Transaction, Writer, fetch_due

_INTERACTIONS_A_TRANSACTION = 200


async def expire_transcripts(writer: Writer, days: float) -> bool:
    """Redacts one batch of transcripts older than `days`, and returns whether it found any."""
    cutoff, most = writer.clock() - timedelta(days=days), _INTERACTIONS_A_TRANSACTION
    old = await fetch_due(writer.store, INTERACTIONS, "text", cutoff, limit=most)

    async def work(transaction: Transaction) -> None:
        for one in await transaction.refresh(INTERACTIONS, old):
            one.revision, one.redaction = one.revision + 1, one.redaction or "retention"
            record(transaction, one)

    await writer.run(work)
    return bool(old)
