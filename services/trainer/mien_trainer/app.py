"""Wires the trainer service together. It imports no torch, since jobs run in other processes."""

import importlib.util
from functools import partial
from typing import Any

from mien_shared.infra.bus.inbox import Inbox
from mien_shared.infra.retries import run_periodically
from mien_shared.infra.runtime import Runtime, Service, Worker
from mien_shared.infra.store import Collection, Transaction, Writer
from mien_trainer.jobs import queue
from mien_trainer.jobs.devices import slots
from mien_trainer.jobs.files import remove_ended_workspaces
from mien_trainer.jobs.runner import Runner
from mien_trainer.scoring import api as scoring
from mien_trainer.scoring import reward_models
from mien_trainer.scoring.scorer import ScorerProcess

NAME = "trainer"
_COLLECTIONS: list[Collection[Any]] = [queue.QUEUED_JOBS, reward_models.REWARD_MODELS]


def build(runtime: Runtime) -> Service:
    """Without the training libraries, the service takes no jobs and refuses to score."""
    writer = runtime.writer(NAME)
    scorer = ScorerProcess(runtime) if is_installed() else None
    return Service(
        NAME,
        routers=[scoring.router(runtime.store, scorer)],
        collections=_COLLECTIONS,
        workers=_workers(runtime, writer, scorer) if scorer else {},
        erase=lambda sweep: sweep.delete_agents_from(_COLLECTIONS),
    )


def is_installed() -> bool:
    """Whether the libraries of `mien[train]` are installed. It imports none of them."""
    return all(map(importlib.util.find_spec, ("torch", "trl", "peft")))


def _workers(runtime: Runtime, writer: Writer, scorer: ScorerProcess) -> dict[str, Worker]:
    clean_up = partial(remove_ended_workspaces, runtime.store, runtime.settings.jobs_dir)
    workers: dict[str, Worker] = {
        "consumer": runtime.consumer(writer, _handle),
        "scorer": scorer.stop_when_idle,
        "clean-up": partial(run_periodically, 10, "The trainer's clean-up", clean_up),
    }
    for number, devices in enumerate(slots(runtime.settings.gpus_per_job)):
        runner = Runner(runtime, writer, devices)
        workers[f"runner {number}"] = partial(run_periodically, 0.5, "The trainer", runner.run_next)
    return workers


async def _handle(transaction: Transaction, inbox: Inbox) -> None:
    """Stores the job requests and reward models that learning has published."""
    await queue.handle(transaction, inbox)
    await reward_models.handle(transaction, inbox)
