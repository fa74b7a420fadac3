"""The learning service's wiring."""

from datetime import timedelta
from functools import partial

from mien_learning import consumers
from mien_learning.evidence.judgements import JUDGEMENTS, RECEIPTS
from mien_learning.evidence.ledger import LEDGERS
from mien_learning.evidence.targets import CONVERSATIONS, EPISODES, REPLIES
from mien_learning.insights import api as insights
from mien_learning.online.traits import TRAIT_MODELS
from mien_learning.policies import api as policies
from mien_learning.policies.collections import TRACKS, VERSIONS
from mien_learning.policies.publisher import publish_overdue
from mien_shared.bus.consumer import consume
from mien_shared.faults import every
from mien_shared.runtime import Runtime, Service

NAME = "learning"

_OVERDUE_CHECK_SECONDS = 0.2


def build(runtime: Runtime) -> Service:
    # One writer for all of it, since the consumer, the clock and rollbacks share an agent's rows.
    writer = runtime.writer(NAME)
    interval = timedelta(seconds=runtime.settings.policy_interval)
    handle = partial(consumers.handle, interval)
    overdue = partial(publish_overdue, writer, interval)
    return Service(
        NAME,
        routers=[insights.router(runtime), policies.router(writer)],
        collections=[
            *(LEDGERS, RECEIPTS, JUDGEMENTS, REPLIES, EPISODES, CONVERSATIONS),
            *(TRAIT_MODELS, TRACKS, VERSIONS),
        ],
        workers={
            "consumer": partial(consume, runtime.backend.bus, writer, handle),
            "publisher": partial(every, _OVERDUE_CHECK_SECONDS, "The publisher", overdue),
        },
    )
