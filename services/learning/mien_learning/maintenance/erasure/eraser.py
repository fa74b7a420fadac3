"""Runs the steps of an erasure in the learning service, in a safe order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mien_learning.maintenance.erasure import agents, datasets, mentions, models, users
from mien_learning.offline.datasets.storage import DatasetStore
from mien_shared.infra.artifacts import Artifacts
from mien_shared.infra.bus.dead_letters import erase_dead_letters
from mien_shared.infra.erasure.sweep import Sweep
from mien_shared.infra.llm.budgets import SPENDING
from mien_shared.infra.settings import Settings
from mien_shared.infra.store import Collection, Writer


@dataclass(frozen=True)
class Eraser:
    writer: Writer
    dataset_store: DatasetStore
    artifacts: Artifacts
    settings: Settings
    collections: Sequence[Collection[Any]]

    async def erase(self, sweep: Sweep) -> None:
        """Erases evidence before datasets, so that a dataset which is built again can't hold it."""
        if sweep.erased.has_any("user"):
            await users.erase_users(sweep)
        if sweep.erased.has_any("agent"):
            await models.remove_agents_job_files(sweep, self.artifacts, self.settings)
            await agents.erase_agents([*self.collections, SPENDING], sweep)
            await models.schedule_agents_models(sweep)
        await erase_dead_letters(sweep)
        await mentions.remove_mentions(sweep)
        await datasets.erase_rows(sweep, self.dataset_store, self.artifacts, self.settings)
        await models.retire_idle(self.writer, self.artifacts, sweep.erased)

    async def retire_models(self) -> None:
        await models.retire_idle(self.writer, self.artifacts)
