"""Manages a worker process that keeps one reward model loaded while it is in use."""

import asyncio
import json
import sys
import time
from contextlib import AsyncExitStack

from mien_shared.infra.runtime import Runtime
from mien_shared.problems import Problem
from mien_trainer.examples import Chat, with_persona
from mien_trainer.jobs import processes
from mien_trainer.jobs.files import fetch_adapter
from mien_trainer.scoring.reward_models import RegisteredRewardModel

_IDLE_SECONDS = 600


class ScorerProcess:
    """Sends the worker one request at a time. It runs on the CPU, as each GPU belongs to a job."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._lock = runtime, asyncio.Lock()
        self._exits = AsyncExitStack()
        self._process: asyncio.subprocess.Process | None = None
        self._used_at = 0.0

    async def score(
        self, model: RegisteredRewardModel, prompt: Chat, replies: list[str]
    ) -> list[float]:
        root = self._runtime.settings.data_dir.resolve() / "rewards"
        folder = root / model.files[0].sha256
        await fetch_adapter(self._runtime.artifacts, model.files, folder)
        prompt = with_persona(prompt, model.settings.get("persona"))
        request = {"model": str(folder), "prompt": prompt, "replies": replies}
        async with self._lock:
            if self._process is None:
                command = [sys.executable, "-m", "mien_trainer.worker.score_server"]
                environment = processes.environment_for(self._runtime.settings, [])
                running = processes.running(command, environment, root / "log", pipe_stdout=True)
                self._process = await self._exits.enter_async_context(running)
            try:
                answer = json.loads(await self._ask(json.dumps(request).encode()))
            except BaseException as error:  # or the next caller would be given this one's answer
                await self._stop()
                if isinstance(error, ValueError | ConnectionError):
                    raise Problem(
                        503, "The scoring worker stopped. Send it again", retry_after=1
                    ) from None
                raise
            self._used_at = time.monotonic()
        if "error" in answer:
            raise Problem(409, f"model: {answer['error']}")
        return list(answer["scores"])

    async def stop_when_idle(self) -> None:
        try:
            while True:
                await asyncio.sleep(_IDLE_SECONDS / 10)
                async with self._lock:
                    if time.monotonic() > self._used_at + _IDLE_SECONDS:
                        await self._stop()
        finally:
            await self._stop()

    async def _ask(self, line: bytes) -> bytes:
        process = self._process
        assert process and process.stdin and process.stdout  # noqa: PT018
        process.stdin.write(line + b"\n")
        await process.stdin.drain()
        return await process.stdout.readline()

    async def _stop(self) -> None:
        self._process = None
        await self._exits.aclose()
