"""`mien jobs`, and the printing of a job."""

import sys
import textwrap
import time
from itertools import zip_longest
from typing import Annotated

import typer

from mien import Client, every_item
from mien.models import GateReport, Job
from mien_cli.discovery import connect
from mien_cli.output import AsJson, complain, plain, print_json, print_table

app = typer.Typer(help="Follow and cancel fine-tuning jobs.", no_args_is_help=True)

Agent = Annotated[str, typer.Option(metavar="ID")]
JobId = Annotated[str, typer.Argument(metavar="ID")]
Wait = Annotated[bool, typer.Option("--wait", help="Follow it to its end.")]

_COLUMN = 48
_SAMPLES_PRINTED = 4
_PATIENCE_SECONDS = 15


@app.command("list")
def list_jobs(agent: Agent, as_json: AsJson = False) -> None:
    """List an agent's, newest first."""
    with connect() as client:
        jobs = list(every_item(client.list_jobs, agent))
    if as_json:
        print_json({"items": jobs})
    elif jobs:
        rows = [
            (
                job.id,
                job.method,
                f"{job.created_at:%Y-%m-%d %H:%M}",
                _state_of(job),
                job.model or "",
                job.release or job.reason or "",
            )
            for job in jobs
        ]
        print_table(("Id", "Method", "Made", "State", "Model", "Result"), rows)
    else:
        print(plain(f"No jobs yet. `mien train all --agent {agent}` starts some."))


@app.command()
def show(id_: JobId, agent: Agent, wait: Wait = False, as_json: AsJson = False) -> None:
    """Show its progress, its gates, and sample replies side by side."""
    with connect() as client:
        job = client.get_job(agent, id_)
        job = follow(client, job) if wait else job
        print_json(job) if as_json else print_job(job)
        for hosting in every_item(client.list_adapters, agent):
            if hosting.model == job.model and not hosting.is_loaded:
                complain(f"No user gets {job.model} until it is loaded. {hosting.detail}")
    raise typer.Exit(int(wait and job.state != "finished"))


@app.command()
def cancel(id_: JobId, agent: Agent, as_json: AsJson = False) -> None:
    """Stop it, and register nothing."""
    with connect() as client:
        job = client.cancel_job(agent, id_)
    print_json(job) if as_json else print_job(job)


def follow(client: Client, job: Job) -> Job:
    """Progress goes to standard error. Leaving does not stop the job."""
    said, since = "", time.monotonic()
    while not job.has_ended:
        state = _state_of(job)
        if job.state == "queued" and time.monotonic() > since + _PATIENCE_SECONDS:
            state += ", and no trainer has taken it yet. `mien status` says why"
        if state != said:
            print(f"{job.method} {job.id}: {(said := state)}", file=sys.stderr, flush=True)
        time.sleep(1)
        job = client.get_job(job.agent_id, job.id)
    return job


def print_job(job: Job) -> None:
    progress, tuning = job.progress, job.tuning
    data = job.dataset and f"{job.dataset.name}@{job.dataset.version}"
    if progress.examples:
        synthetic = f", {progress.synthetic_pairs:,} of them synthetic" * bool(
            progress.synthetic_pairs
        )
        data = f"{data}, {progress.examples:,} examples{synthetic}"
    rows = [
        ("State", _state_of(job)),
        ("Reason", job.reason),
        ("Started by", job.trigger),
        ("Method", f"{job.method} on {tuning.base_model}, rank {tuning.rank}"),
        ("Data", data),
        ("Hardware", progress.hardware),
        (
            "Loss",
            " to ".join(
                f"{loss:.3f}" for _, loss in progress.losses[:1] + progress.losses[1:][-1:]
            ),
        ),
        *(("Remark", remark) for remark in job.remarks),
        ("Model", job.model),
        ("Release", job.release),
    ]
    print_table(("Job", job.id), [(name, value) for name, value in rows if value])
    if job.gates:
        _print_gates(job.gates)
    elif job.model:
        print(plain(f"\nFor its accuracy: mien eval reward-model {job.model}"))


def _print_gates(report: GateReport) -> None:
    judged = f", judged by {report.judge}" if report.judge else ""
    print(plain(f"\nAgainst {report.against}{judged}: {report.verdict}"))
    print_table(
        ("Gate", "Verdict", "Evidence"),
        [(one.name, one.verdict, one.detail) for one in report.gates],
    )
    differing_first = sorted(report.samples, key=lambda one: one.candidate == one.serving)
    for sample in differing_first[:_SAMPLES_PRINTED]:
        print(plain(f"\n> {textwrap.shorten(sample.prompt, 2 * _COLUMN)}"))
        sides = (
            textwrap.wrap(text, _COLUMN, max_lines=8) for text in (sample.candidate, sample.serving)
        )
        print_table(
            ("Candidate".ljust(_COLUMN), "Serving"), list(zip_longest(*sides, fillvalue=""))
        )


def _state_of(job: Job) -> str:
    progress = job.progress
    if job.state != "running":
        return job.state
    is_stepping = progress.phase == "training" and progress.steps
    return f"training, step {progress.step} of {progress.steps}" if is_stepping else progress.phase
