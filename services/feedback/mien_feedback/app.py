"""The feedback service's wiring."""

from functools import partial

from mien_feedback.intake import api, consumers
from mien_feedback.intake.collections import FEEDBACK, OWNERSHIP
from mien_shared.bus.consumer import consume
from mien_shared.runtime import Runtime, Service

NAME = "feedback"


def build(runtime: Runtime) -> Service:
    writer = runtime.writer(NAME)
    handle = partial(consumers.handle, runtime.signer)
    return Service(
        NAME,
        routers=[api.router(writer, runtime.signer)],
        collections=[FEEDBACK, OWNERSHIP],
        workers={"consumer": partial(consume, runtime.backend.bus, writer, handle)},
    )
