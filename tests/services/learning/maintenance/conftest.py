"""Provides a fixture that searches everything stored for given words."""

import pytest

from mien_cli.compose import assemble
from tests.support.maintenance import everything_stored
from tests.support.training import WITHOUT_TRAINER


@pytest.fixture
async def mien(start):
    return await start(WITHOUT_TRAINER)


@pytest.fixture
def holding(settings):
    """Names the collections and the artifacts that hold any of these words."""

    async def holding(*words):
        async with assemble(settings) as whole:
            stored = await everything_stored(whole.runtime.store, whole.collections)
        for path in (settings.data_dir / "artifacts").rglob("*"):
            stored[path.name] = [path.read_text(errors="replace")] if path.is_file() else []
        return {name for name, rows in stored.items() for word in words if word in "".join(rows)}

    return holding
