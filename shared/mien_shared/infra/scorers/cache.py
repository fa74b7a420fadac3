"""Loads scorers when they are first needed, and keeps the most recently used ones."""

import asyncio
import base64
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from typing import cast

from mien.models import Format, ModelFile
from mien_shared.infra.artifacts import ArtifactError, Artifacts
from mien_shared.infra.scorers import formats
from mien_shared.infra.scorers.encoder import Encoder
from mien_shared.infra.scorers.formats import FormatError
from mien_shared.maths.scoring.scorer import Scorer

_MAX_ENTRIES = 128
_ERROR_TTL_SECONDS = 5.0


class NoScorerError(Exception):
    """A scorer should exist, but no valid one can be loaded. The message says why."""


def decoded(safetensors_base64: str) -> Scorer:
    """Reads the scorer in an event, or raises `FormatError`."""
    try:
        return formats.read(base64.b64decode(safetensors_base64), "safetensors")
    except ValueError:
        raise FormatError("not base64") from None


class ScorerCache:
    """An LRU cache of scorers. A failure to load one is cached too, for a few seconds."""

    def __init__(self, artifacts: Artifacts, encoder: Encoder | None) -> None:
        self._artifacts, self._encoder = artifacts, encoder
        self._entries: OrderedDict[Hashable, tuple[int, float, Scorer | str]] = OrderedDict()

    async def of_file(self, file: ModelFile) -> Scorer:
        """Returns the scorer in a registered file, whose checksum is verified when it is loaded."""

        async def load() -> Scorer:
            content = await self._artifacts.read(file.path, file.sha256)
            return await asyncio.to_thread(formats.read, content, cast(Format, file.format))

        return await self.get((file.path, file.sha256), 0, load)

    async def get(
        self, key: Hashable, version: int, load: Callable[[], Awaitable[Scorer]]
    ) -> Scorer:
        """Returns a scorer, calling `load` unless this version is cached.

        Each key keeps one version.
        """
        cached_version, loaded_at, found = self._entries.get(key, (-1, 0.0, ""))
        is_expired_error = (
            isinstance(found, str) and time.monotonic() > loaded_at + _ERROR_TTL_SECONDS
        )
        if cached_version != version or is_expired_error:
            try:
                found = self._servable(await load())
            except (ArtifactError, FormatError) as error:
                found = str(error)
            self._entries[key] = (version, time.monotonic(), found)
        self._entries.move_to_end(key)
        if len(self._entries) > _MAX_ENTRIES:
            self._entries.popitem(last=False)
        if isinstance(found, str):
            raise NoScorerError(found)
        return found

    def _servable(self, scorer: Scorer) -> Scorer:
        if scorer.encoder and scorer.encoder != (self._encoder and self._encoder.name):
            raise FormatError(f"it needs MIEN_ENCODER={scorer.encoder}, which it was trained with")
        return scorer
