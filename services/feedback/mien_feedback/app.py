"""The feedback service's wiring."""

from functools import partial
from typing import Any

from mien_feedback import consumers
from mien_feedback.asking import api as asking
from mien_feedback.asking.activity import CHATS, PEOPLE
from mien_feedback.intake import api as intake
from mien_feedback.intake.agents import AGENTS
from mien_feedback.intake.allowances import ALLOWANCES
from mien_feedback.intake.collections import ERASED_TARGETS, FEEDBACK, UNCHECKED_IDS
from mien_feedback.intake.trust import JUDGES, REVIEWERS
from mien_feedback.judge import api as judge
from mien_feedback.judge.judging import Judge
from mien_feedback.judge.sampling import DOCKETS
from mien_feedback.reviews import api as reviews
from mien_feedback.reviews.panels import PANELS, settle_some
from mien_feedback.search import api as search
from mien_feedback.signals.by_model import FollowUpReader
from mien_feedback.signals.links import LINKS
from mien_feedback.turns.endpoints import follow_up_endpoint, judge_endpoint
from mien_feedback.turns.errands import ERRANDS, Runner
from mien_feedback.turns.interest import FAMILIAR
from mien_feedback.turns.turns import TURNS
from mien_feedback.upkeep import archive, erasing
from mien_feedback.widget import api as widget
from mien_shared.runtime import Runtime, Service, Worker
from mien_shared.store import Collection
from mien_shared.tasks import leased

NAME = "feedback"
_COLLECTIONS: list[Collection[Any]] = [
    *(FEEDBACK, AGENTS, REVIEWERS, JUDGES, ALLOWANCES, UNCHECKED_IDS, ERASED_TARGETS),
    *(TURNS, FAMILIAR, LINKS, ERRANDS, DOCKETS, PANELS, CHATS, PEOPLE),
]


def build(runtime: Runtime) -> Service:
    # Intake has its own writer, so that feedback never queues behind a batch of transcripts.
    writer, settings = runtime.writer(NAME), runtime.settings
    handle = partial(consumers.handle, runtime)
    workers: dict[str, Worker] = {
        "consumer": runtime.consumer(writer, handle),
        "panels": partial(leased, writer, "panels", 0.5, partial(settle_some, writer)),
    }
    if endpoint := judge_endpoint(settings):
        workers["judge"] = Runner(writer, Judge(runtime, endpoint)).run
    if endpoint := follow_up_endpoint(settings):
        workers["follow-up reader"] = Runner(writer, FollowUpReader(runtime, endpoint)).run
    return Service(
        NAME,
        routers=[
            asking.router(writer),
            judge.router(runtime),
            reviews.router(runtime.store),
            search.router(runtime.store),
            widget.router(),
            intake.router(runtime.writer(NAME), runtime.signer),  # last: an id matches any path
        ],
        collections=_COLLECTIONS,
        workers=workers,
        erase=partial(erasing.erase, _COLLECTIONS),
        archive=archive.archive_of(writer),
    )
