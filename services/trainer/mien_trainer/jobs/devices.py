"""Divides the GPUs among jobs, without loading torch to find them."""

import os
import subprocess


def slots(gpus_per_job: int) -> list[list[str]]:
    """Returns the GPUs of each job that can run at once. With none, one job runs on the CPU."""
    gpus = _gpus()
    size = min(gpus_per_job, len(gpus)) or 1
    return [gpus[at : at + size] for at in range(0, len(gpus) - size + 1, size)] or [[]]


def _gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [each.strip() for each in visible.split(",") if each.strip() not in ("", "-1")]
    try:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        return subprocess.run(
            query, capture_output=True, text=True, timeout=30, check=True
        ).stdout.split()
    except (OSError, subprocess.SubprocessError):
        return []
