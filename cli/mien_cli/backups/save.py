"""Writes a consistent snapshot of the store, and the artifacts, to a ZIP while Mien runs."""

import zipfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from mien_cli.backups.archive import (
    ARTIFACT_FOLDERS,
    MANIFEST,
    Manifest,
    artifact_entry,
    rows_entry,
)
from mien_cli.compose import Assembly
from mien_cli.output import CommandError
from mien_shared.infra.artifacts import DamagedArtifactError
from mien_shared.infra.files import atomic_write
from mien_shared.infra.leases import LEASES
from mien_shared.infra.store import Collection, Store
from mien_shared.infra.store.formats import format_version_of
from mien_shared.infra.store.probe import WRITE_PROBES


def collections_to_back_up(assembly: Assembly) -> list[Collection[Any]]:
    return [
        collection
        for collection in assembly.collections
        if collection not in (LEASES, WRITE_PROBES)
    ]


async def save(assembly: Assembly, path: Path, *, with_artifacts: bool) -> Manifest:
    runtime, collections = assembly.runtime, collections_to_back_up(assembly)
    version = await format_version_of(runtime.store)
    if version.is_being_restored:
        raise CommandError("A restore of this store has not finished, so it is not whole.")
    await runtime.store.prepare(collections)
    manifest = Manifest(
        format=version.format, created_at=runtime.clock(), has_artifacts=with_artifacts
    )
    manifest.signing_key_check = (
        runtime.signer.encrypt("") if runtime.settings.signing_key else None
    )
    try:
        with (
            atomic_write(path, 0o600) as file,  # it holds users' chats
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            await _write_rows(runtime.store, collections, archive, manifest)
            # After the rows: a file is always written before the record that names it.
            for folder in ARTIFACT_FOLDERS if with_artifacts else ():
                await _write_artifacts(assembly, folder, archive, manifest)
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    except OSError as error:
        raise CommandError(f"Can't write {path}: {error.strerror}") from None
    return manifest


async def _write_rows(
    store: Store,
    collections: Iterable[Collection[Any]],
    archive: zipfile.ZipFile,
    manifest: Manifest,
) -> None:
    with ExitStack() as entry:
        async for name, texts in store.snapshot(list(collections)):
            if name not in manifest.rows:
                entry.close()
                lines = entry.enter_context(archive.open(rows_entry(name), "w", force_zip64=True))
            lines.write("".join(f"{text}\n" for text in texts).encode())
            manifest.rows[name] = manifest.rows.get(name, 0) + len(texts)


async def _write_artifacts(
    assembly: Assembly, folder: str, archive: zipfile.ZipFile, manifest: Manifest
) -> None:
    artifacts = assembly.runtime.artifacts
    for path in await artifacts.paths_under(folder):
        with (
            suppress(DamagedArtifactError),  # it was deleted just now
            archive.open(artifact_entry(path), "w", force_zip64=True) as file,
        ):
            await artifacts.copy_out(path, file)
            manifest.artifacts.append(path)
