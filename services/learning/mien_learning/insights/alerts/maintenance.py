"""Counts alerts for Prometheus, and deletes old ones."""

from collections import Counter
from datetime import timedelta
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric

from mien.models import AlertKind
from mien_learning.online.activity.alerts import ALERTS
from mien_shared.infra.store import Store, Transaction, Writer, fetch_due, fetch_page, fetch_pages

_KEPT_FOR = timedelta(days=90)
_ALERTS_A_TRANSACTION = 500


async def metrics_of(store: Store) -> list[Metric]:
    """Reads the gauges from the store, so they agree on every replica and after a restart."""
    unseen = Counter(
        [one.kind async for page in fetch_pages(store, ALERTS, "open", ()) for one in page]
    )
    by_kind = GaugeMetricFamily(
        "mien_alerts_open", "Alerts that nobody has acknowledged.", labels=["kind"]
    )
    for kind in get_args(AlertKind):
        by_kind.add_metric([kind], unseen[kind])
    newest, _ = await fetch_page(store, ALERTS, "time", limit=1, descending=True)
    last = newest[0].created_at.timestamp() if newest else 0
    return [by_kind, GaugeMetricFamily("mien_last_alert_timestamp_seconds", "Or 0.", last)]


async def expire_alerts(writer: Writer) -> bool:
    cutoff = writer.clock() - _KEPT_FOR
    old = await fetch_due(writer.store, ALERTS, "time", cutoff, limit=_ALERTS_A_TRANSACTION)

    async def work(transaction: Transaction) -> None:
        await transaction.load(ALERTS, [(alert.id,) for alert in old])
        for alert in old:
            transaction.delete(ALERTS, alert)

    await writer.run(work)
    return len(old) == _ALERTS_A_TRANSACTION
