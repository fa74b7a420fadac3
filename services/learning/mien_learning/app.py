"""The learning service's wiring."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from mien.models import NewReplay
from mien_learning import consumers
from mien_learning.activity.alerts import ALERTS
from mien_learning.activity.pulse import PULSES
from mien_learning.console import api as console
from mien_learning.erasure.eraser import Eraser
from mien_learning.erasure.models import CONDEMNED
from mien_learning.evidence.exclusions import EXCLUSIONS
from mien_learning.evidence.extras import EXTRAS
from mien_learning.evidence.judgements import JUDGEMENTS, RECEIPTS
from mien_learning.evidence.ledger import LEDGERS
from mien_learning.evidence.outcomes import CHOICES, OUTCOMES
from mien_learning.evidence.parts import PARTS
from mien_learning.evidence.targets import CONVERSATIONS, EPISODES, REPLIES
from mien_learning.evidence.transcripts import TRANSCRIPTS, VOICES
from mien_learning.exclusions import api as exclusions
from mien_learning.exclusions.sweep import check_one
from mien_learning.experiments import api as experiments
from mien_learning.experiments.collections import ENROLMENTS, RUNS
from mien_learning.experiments.conduct import review_some
from mien_learning.insights import api as insights
from mien_learning.insights import dead_letters_api, watching_api
from mien_learning.insights.alerts import api as alerts
from mien_learning.insights.alerts import sentiment, upkeep
from mien_learning.insights.alerts.erasures import alert_on_stuck_erasures
from mien_learning.insights.alerts.webhook import WEBHOOKS, Courier
from mien_learning.insights.audit import api as audit
from mien_learning.insights.metrics import gauges_of
from mien_learning.insights.projections import DAYS, TIES
from mien_learning.offline.catalog import SERIES
from mien_learning.offline.choices import api as choices
from mien_learning.offline.choices.training import ChoiceTrainer
from mien_learning.offline.datasets import api as datasets
from mien_learning.offline.datasets.library import DATASETS, Library
from mien_learning.offline.evaluation import api as evaluation
from mien_learning.offline.jobs import api as jobs
from mien_learning.offline.jobs.collections import DESKS, JOBS
from mien_learning.offline.jobs.dispatch import Dispatcher
from mien_learning.offline.jobs.foreman import Foreman
from mien_learning.offline.jobs.releasing import find_adapter
from mien_learning.offline.registry import api as models
from mien_learning.offline.registry.discovery import Scout
from mien_learning.offline.registry.registry import MODELS, Registry
from mien_learning.online.archetypes import ARCHETYPES, MEMBERS, pool_some
from mien_learning.online.choices.coach import Coach
from mien_learning.online.choices.standings import SCORERS, STANDINGS
from mien_learning.online.learner import LEARNERS
from mien_learning.online.raters import RATERS
from mien_learning.policies import api as policies
from mien_learning.policies.catching_up import publish_overdue
from mien_learning.policies.collections import TRACKS, VERSIONS
from mien_learning.policies.history import thin_some
from mien_learning.replay import announcing
from mien_learning.replay import api as replays
from mien_learning.replay.collections import REPLAYS
from mien_learning.replay.replayer import Replayer
from mien_shared.erasure.progress import POLL_SECONDS
from mien_shared.faults import every
from mien_shared.lookups import CheckPins
from mien_shared.runtime import Archive, Runtime, Service
from mien_shared.store import Collection, Writer
from mien_shared.tasks import leased

NAME = "learning"
_COLLECTIONS: list[Collection[Any]] = [
    *(LEDGERS, RECEIPTS, JUDGEMENTS, EXCLUSIONS, REPLIES, EPISODES, CONVERSATIONS),
    *(PARTS, EXTRAS, TRANSCRIPTS, VOICES, CHOICES, OUTCOMES),
    *(STANDINGS, SCORERS),
    *(LEARNERS, RATERS, ARCHETYPES, MEMBERS),
    *(TRACKS, VERSIONS),
    *(RUNS, ENROLMENTS),
    *(SERIES, DATASETS, MODELS, DESKS, JOBS),
    *(DAYS, TIES, PULSES, ALERTS, WEBHOOKS),
    *(CONDEMNED, REPLAYS),
]


def build(runtime: Runtime, archives: Sequence[Archive], check_pins: CheckPins) -> Service:
    # One writer for all of it, since the consumer, the tasks and the routes share an agent's rows.
    writer = runtime.writer(NAME)
    interval = timedelta(seconds=runtime.settings.policy_interval)
    library = Library(writer, runtime.artifacts)
    registry = Registry(writer, runtime.artifacts, runtime.encoder)
    scout = Scout(registry, runtime.settings.models_dir)
    dispatcher, courier = Dispatcher(writer, runtime.settings), Courier(writer, runtime.signer)
    foreman = Foreman(writer, runtime, library, registry)
    eraser = Eraser(writer, library, runtime.artifacts, runtime.settings, _COLLECTIONS)
    erasure_worker = runtime.erasure_worker(writer, eraser.erase)
    replayer = Replayer(writer, runtime.catch_up, archives)

    async def replay_or_erase() -> bool:
        # In turn, or a swap could bring back what a sweep has just taken out. A replay that was
        # interrupted goes first, since it holds an agent that the sweep would wait for.
        has_replayed = await replayer.advance()
        return await erasure_worker.step() or has_replayed

    seconds_and_steps: dict[str, tuple[float, Callable[[], Awaitable[bool | None]]]] = {
        "scorers": (0.1, Coach(writer, runtime.encoder, interval).refit_one),
        "experiments": (0.5, partial(review_some, writer)),
        "dispatch": (0.5, dispatcher.look_at_one),
        "jobs": (0.5, foreman.advance_one),
        "archetypes": (1.0, partial(pool_some, writer)),
        "sentiment": (1.0, partial(sentiment.watch_some, writer)),
        "webhook": (1.0, courier.send_some),
        "erasures": (POLL_SECONDS, replay_or_erase),
        "stuck erasures": (1.0, partial(alert_on_stuck_erasures, writer)),
        "retirements": (5.0, eraser.retire_models),
        "exclusions": (5.0, partial(check_one, writer)),
        "history": (60.0, partial(thin_some, writer)),
        "alerts": (3600.0, partial(upkeep.expire_some, writer)),
    }
    if runtime.settings.models_dir:
        seconds_and_steps["models"] = (10.0, scout.watch)
    tasks = {name: partial(leased, writer, name, *task) for name, task in seconds_and_steps.items()}
    # With no lease, so that a restart delays no policy. The second to commit finds nothing owed.
    tasks["publisher"] = partial(
        every, 0.2, "The publisher", partial(publish_overdue, writer, interval)
    )
    handle = partial(consumers.handle, interval)
    return Service(
        NAME,
        routers=[
            insights.router(runtime),
            watching_api.router(runtime),
            audit.router(runtime),
            alerts.router(writer, courier),
            dead_letters_api.router(writer),
            replays.router(runtime.store, replayer),
            console.router(),
            policies.router(writer, check_pins),
            exclusions.router(writer),
            experiments.router(
                writer, registry.pin, partial(find_adapter, writer.store, registry), check_pins
            ),
            jobs.router(writer, dispatcher),
            datasets.router(runtime.store, library),
            models.router(registry, scout),
            choices.router(ChoiceTrainer(runtime, library, registry)),
            evaluation.router(runtime, library, registry),
        ],
        collections=_COLLECTIONS,
        workers={"consumer": runtime.consumer(writer, handle), **tasks},
        erase=eraser.erase,
        leap=partial(_resume, writer, replayer),
        metrics=[partial(upkeep.metrics_of, runtime.store), partial(gauges_of, runtime)],
    )


async def _resume(writer: Writer, replayer: Replayer, leap: int) -> None:
    """A backup lacks the events that were on their way, and a replay makes up for them."""
    await announcing.leap(writer, leap)
    await replayer.order(NewReplay())
