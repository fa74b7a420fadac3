"""The agent service's wiring."""

from functools import partial

from mien_agent.compiler.rules import built_in_rules
from mien_agent.decisions import api as decisions
from mien_agent.decisions.episodes import EPISODES
from mien_agent.interactions import api as interactions
from mien_agent.interactions.collections import INTERACTIONS
from mien_agent.keys import api as keys
from mien_agent.memories import api as memories
from mien_agent.memories import consumers as tastes
from mien_agent.memories.collections import ACQUAINTANCES, SAVED, TASTES
from mien_agent.profiles import api as profiles
from mien_agent.profiles import consumers as policies
from mien_agent.profiles.collections import POLICIES, PROFILES
from mien_agent.rules import api as platform_rules
from mien_agent.rules.collections import RULES
from mien_agent.rules.spreading import finish_spreading
from mien_shared.bus.consumer import Inbox, consume
from mien_shared.faults import every
from mien_shared.runtime import Runtime, Service
from mien_shared.store import Transaction

NAME = "agent"


def build(runtime: Runtime) -> Service:
    # Features have their own writers, so that a decision never queues behind an import.
    writer = partial(runtime.writer, NAME)
    profile_writer = writer()
    rules = built_in_rules()
    return Service(
        NAME,
        routers=[
            decisions.router(writer(), runtime, rules),
            interactions.router(writer()),
            memories.router(writer(), rules),
            profiles.router(profile_writer, rules),
            platform_rules.router(profile_writer),
            keys.router(writer()),
        ],
        collections=[
            PROFILES,
            POLICIES,
            RULES,
            EPISODES,
            INTERACTIONS,
            SAVED,
            TASTES,
            ACQUAINTANCES,
        ],
        workers={
            "consumer": partial(consume, runtime.backend.bus, writer(), _handle),
            "rules": partial(every, 5, "The rules task", partial(finish_spreading, profile_writer)),
        },
    )


async def _handle(transaction: Transaction, inbox: Inbox) -> None:
    await policies.handle(transaction, inbox)
    await tastes.handle(transaction, inbox)
