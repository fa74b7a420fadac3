"""Starts a stack and six services of the suite's own, so that it may stop any of them."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tests.support.harness import ADMIN_KEY
from tests.support.processes import Process, Processes
from tests.support.stack import ROOT

SERVICES = ("feedback", "agent", "learning")
_DISK = "size=1500m"


@dataclass
class Cluster:
    folder: Path
    """The folder that holds the stack's data."""
    variables: dict[str, str]
    replicas: dict[str, list[Process]]

    @classmethod
    @asynccontextmanager
    async def started(cls, *, on_small_disk: bool) -> AsyncIterator[Self]:
        with ExitStack() as held:
            scratch = Path(held.enter_context(tempfile.TemporaryDirectory()))
            (folder := scratch / "disk").mkdir()
            if on_small_disk:
                subprocess.run(["mount", "-t", "tmpfs", "-o", _DISK, "mien", folder], check=True)
                held.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
            cluster = cls(folder / "stack", {}, {})
            held.callback(cluster._run_script, "down")
            await cluster.start_servers()
            cluster.variables |= {"MIEN_ADMIN_KEY": ADMIN_KEY, "MIEN_SIGNING_KEY": "faults"}
            cluster.variables |= {"MIEN_POLICY_INTERVAL": "0", "MIEN_DATA_DIR": str(scratch)}
            processes = held.enter_context(Processes(scratch, shows_logs=False))
            for name in SERVICES:
                cluster.replicas[name] = [
                    processes.mien("serve", name, variables=cluster.variables) for _ in range(2)
                ]
            await cluster.ready()
            yield cluster

    async def ready(self) -> None:
        for process in (each for own in self.replicas.values() for each in own):
            await process.ready()

    async def start_servers(self) -> None:
        """Starts any server that is not running, as its supervisor would."""
        exports = await asyncio.to_thread(self._run_script, "up")
        self.variables |= dict(line.split()[1].split("=", 1) for line in exports.splitlines())

    def kill_server(self, server: str, how: signal.Signals = signal.SIGKILL) -> None:
        with suppress(ProcessLookupError):
            os.kill(int((self.folder / f"{server}.pid").read_text().split()[0]), how)

    def _run_script(self, command: str) -> str:
        return subprocess.run(
            [sys.executable, ROOT / "scripts" / "stack", command],
            env=os.environ | {"MIEN_STACK_DIR": str(self.folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            check=True,
        ).stdout
