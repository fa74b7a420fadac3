"""The learning service's wiring."""

from datetime import timedelta
from functools import partial

from mien_learning import consumers
from mien_learning.evidence.exclusions import EXCLUSIONS
from mien_learning.evidence.judgements import JUDGEMENTS, RECEIPTS
from mien_learning.evidence.ledger import LEDGERS
from mien_learning.evidence.targets import CONVERSATIONS, EPISODES, REPLIES
from mien_learning.exclusions import api as exclusions
from mien_learning.exclusions.sweep import check_one
from mien_learning.insights import api as insights
from mien_learning.insights.projections import DAYS, PARTS, TIES
from mien_learning.online.archetypes import ARCHETYPES, MEMBERS, pool_some
from mien_learning.online.learner import LEARNERS
from mien_learning.online.raters import RATERS
from mien_learning.policies import api as policies
from mien_learning.policies.catching_up import publish_overdue
from mien_learning.policies.collections import TRACKS, VERSIONS
from mien_learning.policies.history import thin_some
from mien_shared.bus.consumer import consume
from mien_shared.faults import every
from mien_shared.runtime import Runtime, Service
from mien_shared.tasks import leased

NAME = "learning"


def build(runtime: Runtime) -> Service:
    # One writer for all of it, since the consumer, the tasks and the routes share an agent's rows.
    writer = runtime.writer(NAME)
    interval = timedelta(seconds=runtime.settings.policy_interval)
    seconds_and_steps = {
        "archetypes": (1.0, partial(pool_some, writer)),
        "exclusions": (5.0, partial(check_one, writer)),
        "history": (60.0, partial(thin_some, writer)),
    }
    tasks = {name: partial(leased, writer, name, *task) for name, task in seconds_and_steps.items()}
    # With no lease, so that a restart delays no policy. The second to commit finds nothing owed.
    tasks["publisher"] = partial(
        every, 0.2, "The publisher", partial(publish_overdue, writer, interval)
    )
    handle = partial(consumers.handle, interval)
    return Service(
        NAME,
        routers=[insights.router(runtime), policies.router(writer), exclusions.router(writer)],
        collections=[
            *(LEDGERS, RECEIPTS, JUDGEMENTS, EXCLUSIONS, REPLIES, EPISODES, CONVERSATIONS),
            *(LEARNERS, RATERS, ARCHETYPES, MEMBERS),
            *(TRACKS, VERSIONS),
            *(DAYS, PARTS, TIES),
        ],
        workers={"consumer": partial(consume, runtime.backend.bus, writer, handle), **tasks},
    )
