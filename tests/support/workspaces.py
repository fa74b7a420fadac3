"""A job's folder, for running the worker's phases in the test's own process."""

import json

from mien.models import DatasetFile, Tuning
from mien_shared.events.jobs import JobOrder
from mien_shared.infra.clock import system_clock
from mien_trainer.workspace import Task, Workspace
from tests.support.chats import assistant, user
from tests.support.training import SMALL_MODEL, question_on


def row(thing, **columns):
    said = {name: [assistant(v)] if isinstance(v, str) else v for name, v in columns.items()}
    return {"prompt": [user(question_on(thing))], **said}


def workspace_for(folder, method, train, held_out=(), order=None, **tuning):
    folder.mkdir(parents=True, exist_ok=True)
    workspace, unused = Workspace(folder), DatasetFile(path="", sha256="", examples=0)
    for name, rows in (("train", train), ("eval", held_out)):
        (workspace / f"{name}.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in rows))
    tuning = Tuning(**{"base_model": SMALL_MODEL, "batch_size": 2, "max_reply_tokens": 8} | tuning)
    # A persona takes the place of SmolLM2's own system prompt, which is longer than the examples.
    order = JobOrder(
        id="j",
        agent_id="tutor",
        created_at=system_clock(),
        method=method,
        tuning=tuning,
        persona="Help.",
        train=unused,
        eval=unused,
        folder="",
        **(order or {}),
    )
    workspace.write("task", Task(order=order, micro_batch=tuning.batch_size))
    return workspace
