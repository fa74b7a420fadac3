"""Times one SFT job through Mien, then the same examples and steps through TRL alone, on CPU.

Run it with `python -m benchmarks.training`, after `pip install -e ".[train]"`.
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
from pydantic import SecretStr

from mien import AsyncClient
from mien_cli.compose import compose
from mien_shared.infra.settings import Settings
from mien_trainer.export.sources import folder_of

_KEY = "benchmark"
_EXAMPLES = 100


async def give_feedback(api: AsyncClient) -> None:
    reports = [
        {
            "interactionId": f"i{n}",
            "messages": [{"role": "user", "content": f"What is {n} plus {n}?"}],
            "reply": f"{n} plus {n} is {2 * n}.",
        }
        for n in range(_EXAMPLES)
    ]
    await api.report_batch("tutor", reports)
    await api.feedback_batch(
        [{"agentId": "tutor", "interactionId": f"i{n}", "rating": "up"} for n in range(_EXAMPLES)]
    )
    while (await api.get_summary("tutor")).feedback.total < _EXAMPLES:
        await asyncio.sleep(0.1)


async def time_job(folder: Path, model: str, steps: int) -> float:
    """Times a job from request to registered model, less the gates.

    Leaves its examples in `folder`.
    """
    settings = Settings(data_dir=folder, admin_key=SecretStr(_KEY), signing_key=SecretStr(_KEY))
    async with compose(settings) as app:
        api = AsyncClient("http://mien", _KEY, transport=httpx.ASGITransport(app))
        await api.create_agent("tutor", training={"gguf": "off", "maxReplyTokens": 8})
        await give_feedback(api)
        started, trained_at = time.time(), 0.0
        (job,) = (await api.train("tutor", "sft", base_model=model, max_steps=steps)).jobs
        while not job.has_ended:
            await asyncio.sleep(0.5)
            job = await api.get_job("tutor", job.id)
            if not trained_at and (marker := folder / "jobs" / job.id / "training.done").exists():
                trained_at = marker.stat().st_mtime
        ended = time.time()
        if not (job.model and job.dataset):
            sys.exit(f"The job {job.state}: {job.reason}")
        examples = await api.download_dataset(job.dataset.name, "train")
        (folder / "train.jsonl").write_bytes(examples)
    # The adapter is stored as soon as the gates' phase ends.
    (stored,) = folder.glob("artifacts/models/*/*/adapter_model.safetensors")
    return ended - started - (stored.stat().st_mtime - trained_at)


def time_by_hand(folder: Path, model: str, steps: int) -> float:
    script, started = Path(__file__).with_name("by_hand.py"), time.time()
    arguments = [model, folder / "train.jsonl", steps, folder / "by-hand"]
    subprocess.run([sys.executable, script, *map(str, arguments)], check=True, capture_output=True)
    return time.time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    folder_of(options.model)  # so that neither pays for the download
    with tempfile.TemporaryDirectory() as name:
        job = asyncio.run(time_job(Path(name), options.model, options.steps))
        by_hand = time_by_hand(Path(name), options.model, options.steps)
    print(f"A job: {job:.1f} s. By hand: {by_hand:.1f} s. Ratio: {job / by_hand:.2f}")


if __name__ == "__main__":
    main()
