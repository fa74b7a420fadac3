"""The trainer service's wiring. It imports no torch: its workers are other processes."""

import importlib.util
from functools import partial
from typing import Any

from mien_shared.infra.bus.inbox import Inbox
from mien_shared.infra.retries import run_periodically
from mien_shared.infra.runtime import Runtime, Service, Worker
from mien_shared.infra.store import Collection, Transaction
from mien_trainer.jobs import queue
from mien_trainer.jobs.devices import slots
from mien_trainer.jobs.files import remove_ended_workspaces
from mien_trainer.jobs.runner import Runner
from mien_trainer.scoring import api as scoring
from mien_trainer.scoring import reward_models
from mien_trainer.scoring.scorer import ScorerProcess

NAME = "trainer"
_COLLECTIONS: list[Collection[Any]] = [queue.QUEUED_JOBS, reward_models.REWARD_MODELS]


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, ("torch", "trl", "peft")))


def build(runtime: Runtime) -> Service:
    writer, scorer = runtime.writer(NAME), ScorerProcess(runtime) if is_installed() else None
    workers: dict[str, Worker] = {}
    if scorer:
        workers["consumer"] = runtime.consumer(writer, _handle)
        workers["scorer"] = scorer.rest_when_idle
        tidy = partial(remove_ended_workspaces, runtime.store, runtime.settings.jobs_dir)
        workers["clean-up"] = partial(run_periodically, 10, "The trainer's clean-up", tidy)
        for number, devices in enumerate(slots(runtime.settings.gpus_per_job)):
            workers[f"runner {number}"] = partial(
                run_periodically, 0.5, "The trainer", Runner(runtime, writer, devices).run_next
            )
    return Service(
        NAME,
        routers=[scoring.router(runtime.store, scorer)],
        collections=_COLLECTIONS,
        workers=workers,
        erase=lambda sweep: sweep.delete_agents_from(_COLLECTIONS),
    )


async def _handle(transaction: Transaction, inbox: Inbox) -> None:
    await queue.handle(transaction, inbox)
    await reward_models.handle(transaction, inbox)
