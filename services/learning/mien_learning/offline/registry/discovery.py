"""Imports the models that an operator puts in MIEN_MODELS_DIR."""

import asyncio
import logging
from pathlib import Path

from mien.models import Discovery
from mien_learning.offline.registry.registry import Registry
from mien_shared.infra.artifacts import ArtifactError
from mien_shared.infra.scorers.model_files import models_in, upload_of
from mien_shared.problems import Problem

log = logging.getLogger(__name__)


class ModelDiscovery:
    def __init__(self, registry: Registry, folder: Path | None) -> None:
        self._registry, self._folder = registry, folder
        self._last_seen: object = None

    async def discover(self) -> list[Discovery]:
        """Imports each model in the folder. One that is already registered keeps its version."""
        folder = self._folder
        if folder is None or not folder.is_dir():
            raise Problem(
                409, "MIEN_MODELS_DIR: set it to a folder that the learning service can read"
            )
        found = []
        for path in await asyncio.to_thread(models_in, folder):
            found.append(Discovery(path=str(path.relative_to(folder))))
            try:
                model = await self._registry.import_upload(await asyncio.to_thread(upload_of, path))
                found[-1].model = f"{model.name}@{model.version}"
            except (Problem, ArtifactError) as error:
                found[-1].error = str(error)
        return found

    async def watch(self) -> None:
        """Runs discovery if the folder has changed since the last call."""
        if (state := await asyncio.to_thread(self._state)) == self._last_seen:
            return
        try:
            errors = [f"{one.path}: {one.error}" for one in await self.discover() if one.error]
        except Problem as problem:
            errors = [problem.detail]
        for error in errors:
            log.warning("A model was not imported. %r", error)
        self._last_seen = state

    def _state(self) -> object:
        try:
            paths = self._folder.rglob("*") if self._folder else ()
            return {path: path.lstat().st_mtime_ns for path in paths}
        except OSError:  # a file went while it was being listed
            return self._last_seen
