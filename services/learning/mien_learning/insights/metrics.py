"""Reports install-wide gauges to Prometheus. Every replica gives the same values."""

from prometheus_client.core import GaugeMetricFamily, Metric

from mien_learning.offline.jobs.collections import JOBS
from mien_shared.infra.bus.dead_letters import DEAD_LETTERS
from mien_shared.infra.erasure.progress import ERASURE_ORDER, ERASURE_TASKS
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.store.collection import BY_KEY, key_range

_MOST_COUNTED = 1000


async def gauges_of(runtime: Runtime) -> list[Metric]:
    store, backlog = runtime.store, await runtime.backend.bus.backlog()
    lag = GaugeMetricFamily(
        "mien_consumer_lag_events", "Events not yet consumed.", labels=["consumer", "topic"]
    )
    for each in backlog.lag or ():
        lag.add_metric([each.consumer, each.topic], each.events)
    jobs = GaugeMetricFamily("mien_jobs", "Fine-tuning jobs that have not ended.", labels=["state"])
    for state in ("waiting", "queued", "running"):
        found = await store.scan(JOBS, "state", key_range(state), _MOST_COUNTED)
        jobs.add_metric([state], len(found.rows))
    letters = await store.scan(DEAD_LETTERS, BY_KEY, key_range(), _MOST_COUNTED)
    tasks = [
        await store.scan(ERASURE_TASKS, BY_KEY, key_range(name), _MOST_COUNTED)
        for name in ERASURE_ORDER
    ]
    erasures = sum(len(each.rows) for each in tasks)
    return [
        lag,
        jobs,
        GaugeMetricFamily("mien_bus_up", "0 if Kafka can't be reached.", backlog.lag is not None),
        GaugeMetricFamily(
            "mien_dead_letters", "Those not dealt with, up to 1,000.", len(letters.rows)
        ),
        GaugeMetricFamily("mien_erasures_waiting", "Those that are not swept yet.", erasures),
    ]
