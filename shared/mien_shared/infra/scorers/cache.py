"""Scorers are loaded when they are first needed, and the ones in use are kept."""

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

_MOST_KEPT = 128
_SECONDS_A_FAULT_IS_KEPT = 5.0


class NoScorerError(Exception):
    """There should be a scorer, and none that is valid can be had. The message says why."""


def decoded(safetensors_base64: str) -> Scorer:
    try:
        return formats.read(base64.b64decode(safetensors_base64), "safetensors")
    except ValueError:
        raise FormatError("not base64") from None


class ScorerCache:
    def __init__(self, artifacts: Artifacts, encoder: Encoder | None) -> None:
        self._artifacts, self._encoder = artifacts, encoder
        self._kept: OrderedDict[Hashable, tuple[int, float, Scorer | str]] = OrderedDict()

    async def of_file(self, file: ModelFile) -> Scorer:
        """Its checksum is checked on the way in."""

        async def load() -> Scorer:
            content = await self._artifacts.read(file.path, file.sha256)
            return await asyncio.to_thread(formats.read, content, cast(Format, file.format))

        return await self.get((file.path, file.sha256), 0, load)

    async def get(
        self, key: Hashable, version: int, load: Callable[[], Awaitable[Scorer]]
    ) -> Scorer:
        """One version is kept for each key."""
        kept_version, loaded_at, found = self._kept.get(key, (-1, 0.0, ""))
        is_old_fault = (
            isinstance(found, str) and time.monotonic() > loaded_at + _SECONDS_A_FAULT_IS_KEPT
        )
        if kept_version != version or is_old_fault:
            try:
                found = self._servable(await load())
            except (ArtifactError, FormatError) as error:
                found = str(error)
            self._kept[key] = (version, time.monotonic(), found)
        self._kept.move_to_end(key)
        if len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        if isinstance(found, str):
            raise NoScorerError(found)
        return found

    def _servable(self, scorer: Scorer) -> Scorer:
        if scorer.encoder and scorer.encoder != (self._encoder and self._encoder.name):
            raise FormatError(f"it needs MIEN_ENCODER={scorer.encoder}, which it was trained with")
        return scorer
