"""Downloads a job's inputs from the artifact store, and uploads its outputs there."""

import asyncio
import shutil
from pathlib import Path

from mien.models import ModelFile
from mien_shared.events.jobs import FILE_NAMES, JobOrder, JobReport
from mien_shared.infra.artifacts import Artifacts
from mien_shared.infra.store import Store, fetch
from mien_trainer.jobs.queue import QUEUED_JOBS
from mien_trainer.workspace import Workspace


async def fetch_adapter(artifacts: Artifacts, files: list[ModelFile], folder: Path) -> None:
    for file in files:
        if file.format.startswith("peft") and not (folder / FILE_NAMES[file.format]).exists():
            await artifacts.get(file.path, file.sha256, folder / FILE_NAMES[file.format])


async def fetch_inputs(artifacts: Artifacts, order: JobOrder, workspace: Workspace) -> None:
    for name, file in (("train", order.train), ("eval", order.eval)):
        await artifacts.get(file.path, file.sha256, workspace / f"{name}.jsonl")
    adapters = {"serving": order.serving, "reward": order.reward_model}
    adapters |= {f"peer{number}": peer for number, peer in enumerate(order.peers)}
    for name, adapter in adapters.items():
        if adapter:
            await fetch_adapter(artifacts, adapter.files, workspace / name)


async def store_outputs(
    artifacts: Artifacts, order: JobOrder, workspace: Workspace, report: JobReport
) -> None:
    report.files = []
    for format_, name in FILE_NAMES.items():
        if (source := workspace / "candidate" / name).exists():
            path = f"{order.folder}/{name}"
            stored = {
                "path": path,
                "sha256": await artifacts.put(path, source),
                "size": source.stat().st_size,
            }
            report.files.append(ModelFile.model_validate({"format": format_, **stored}))
    if (synthetic := workspace / "synthetic.jsonl").exists():
        await artifacts.put(f"{order.folder}/{synthetic.name}", synthetic)
    report.evidence_sha256 = await artifacts.put(
        f"{order.folder}/evidence.json", workspace / "evidence.json"
    )


async def remove_ended_workspaces(store: Store, jobs_dir: Path) -> None:
    """Deletes ended jobs' folders. One that ended while its trainer was down left its dataset."""
    for folder in jobs_dir.glob("job_*"):
        job = await fetch(store, QUEUED_JOBS, folder.name)
        if job is None or job.report.has_ended:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
