"""The agent service's wiring."""

from functools import partial

from mien_agent.compiler.rules import built_in_rules
from mien_agent.decisions import api as decisions
from mien_agent.decisions.episodes import EPISODES
from mien_agent.interactions import api as interactions
from mien_agent.interactions.collections import INTERACTIONS
from mien_agent.keys import api as keys
from mien_agent.profiles import api as profiles
from mien_agent.profiles import consumers
from mien_agent.profiles.collections import POLICIES, PROFILES
from mien_shared.bus.consumer import consume
from mien_shared.runtime import Runtime, Service

NAME = "agent"


def build(runtime: Runtime) -> Service:
    # Each feature has its own writer, so that a decision never queues behind an import.
    writer = partial(runtime.writer, NAME)
    rules = built_in_rules()
    return Service(
        NAME,
        routers=[
            decisions.router(writer(), runtime, rules),
            interactions.router(writer()),
            profiles.router(writer(), rules),
            keys.router(writer()),
        ],
        collections=[PROFILES, POLICIES, EPISODES, INTERACTIONS],
        workers={"consumer": partial(consume, runtime.backend.bus, writer(), consumers.handle)},
    )
