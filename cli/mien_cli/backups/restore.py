"""Putting a backup into a store that nothing is running on, of either kind."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from mien.models import Erasure
from mien_cli.backups.archive import ARTIFACT_FOLDERS, Backup, damage_reported, rows_entry
from mien_cli.backups.save import backed_up
from mien_cli.compose import Assembly
from mien_cli.migrations import upgrade_rows
from mien_cli.output import CommandError
from mien_shared.infra.auth.keys import KEYS, StoredKey
from mien_shared.infra.bus.outbox import OUTBOX
from mien_shared.infra.erasure import progress
from mien_shared.infra.erasure.tombstones import ERASURES
from mien_shared.infra.leases import is_any_lease_held
from mien_shared.infra.store import Collection, Store, Transaction, Writer, fetch_pages
from mien_shared.infra.store.collection import BY_KEY, key_range
from mien_shared.infra.store.formats import (
    FORMAT,
    FORMAT_VERSIONS,
    FormatVersion,
    format_version_of,
)

_ROWS_A_TRANSACTION = 500
_MOST_VERSIONS_A_SECOND = 100
"""More than one agent can be given. Nothing says how many it had after the backup."""


async def restore(
    whole: Assembly, backup: Backup, later_erasures: Sequence[Erasure], *, replace: bool
) -> int:
    """Gives how many later erasures it did again.

    Tombstones and revoked keys are never dropped, so one that is interrupted can be run again.
    """
    runtime, writer = whole.runtime, whole.runtime.writer("restore")
    collections = [each for each in backed_up(whole) if each not in (ERASURES, KEYS)]
    await runtime.store.prepare(whole.collections)
    await _check_may_restore(runtime.store, writer, [*collections, KEYS], replace=replace)
    _check_is_sound(backup, whole.collections)

    await _stamp(writer, FormatVersion(format=FORMAT, is_being_restored=True))
    known = [one async for page in fetch_pages(runtime.store, ERASURES, BY_KEY, ()) for one in page]
    await writer.run(partial(_keep_tombstones, later_erasures))
    for collection in collections:
        await runtime.store.clear(collection)
        for rows in _in_pages(_rows_of(backup, collection)):
            await writer.run(partial(_put_all, collection, rows))
    await _restore_keys(writer, backup)
    await upgrade_rows(writer, backup.manifest.format)
    if runtime.backend.relay:
        await runtime.store.clear(OUTBOX)
    await _restore_artifacts(whole, backup)

    swept = {one.id: one for one in _rows_of(backup, ERASURES)}
    for erasures in _in_pages(swept.values()):
        await writer.run(partial(_keep_tombstones, erasures))
    unswept = {one.id: one for one in (*known, *later_erasures) if one.id not in swept}
    for erasures in _in_pages(unswept.values()):
        await writer.run(partial(_erase_again, erasures, forgets_models=True))

    age = (runtime.clock() - backup.manifest.created_at).total_seconds()
    for service in whole.services:
        if service.leap:
            await service.leap(math.ceil(max(age, 1) * _MOST_VERSIONS_A_SECOND))
    erasers = {service.name: service.erase for service in whole.services}
    for name in progress.IN_TURN:
        while await progress.ErasureWorker(runtime.writer(name), erasers[name]).step():
            pass
    # No service has heard from another yet, so each goes over its rows once more when it runs.
    for erasures in _in_pages(unswept.values()):
        await writer.run(partial(_erase_again, erasures, forgets_models=False))
    await _stamp(writer, FormatVersion(format=FORMAT))
    return len(unswept)


async def _check_may_restore(
    store: Store, writer: Writer, collections: Iterable[Collection[Any]], *, replace: bool
) -> None:
    if await is_any_lease_held(store, writer.clock()):
        raise CommandError(
            "Mien is running on this store, or was killed in the last ten seconds. Stop it first."
        )
    if not (replace or (await format_version_of(store)).is_being_restored):
        for collection in collections:
            if (await store.scan(collection, BY_KEY, key_range(), 1)).rows:
                raise CommandError(
                    f"The store is not empty: it has {collection.name}. "
                    "--replace discards what it holds."
                )


def _check_is_sound(backup: Backup, collections: Sequence[Collection[Any]]) -> None:
    """All of it is read once before anything is discarded."""
    if unknown := backup.manifest.rows.keys() - {collection.name for collection in collections}:
        raise CommandError(f"{backup.path} holds {min(unknown)}, which only a newer Mien knows.")
    for collection in collections:
        for _ in _rows_of(backup, collection):
            pass
    for path in backup.manifest.artifacts:
        with backup.artifact(path) as file:
            while file.read(2**20):
                pass


def _rows_of(backup: Backup, collection: Collection[Any]) -> Iterator[Any]:
    with damage_reported(backup.path, rows_entry(collection.name)):
        yield from map(collection.read, backup.rows(collection.name))


def _in_pages(rows: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(rows)
    while page := list(islice(remaining, _ROWS_A_TRANSACTION)):
        yield page


async def _restore_keys(writer: Writer, backup: Backup) -> None:
    """A key that was revoked after the backup stays revoked."""

    async def drop_valid(seen: list[StoredKey], transaction: Transaction) -> None:
        for key in await transaction.refresh(KEYS, seen):
            if not key.revoked_at:
                transaction.delete(KEYS, key)

    async def put_missing(keys: list[StoredKey], transaction: Transaction) -> None:
        for key in keys:
            if await transaction.get(KEYS, key.digest) is None:
                transaction.put(KEYS, key)

    async for page in fetch_pages(writer.store, KEYS, BY_KEY, ()):
        await writer.run(partial(drop_valid, page))
    for keys in _in_pages(_rows_of(backup, KEYS)):
        await writer.run(partial(put_missing, keys))


async def _restore_artifacts(whole: Assembly, backup: Backup) -> None:
    """Newer files go: no record would lead an erasure to them. A backup without any keeps all."""
    artifacts, paths = whole.runtime.artifacts, set(backup.manifest.artifacts)
    for folder in ARTIFACT_FOLDERS if backup.manifest.has_artifacts else ():
        for path in set(await artifacts.paths_under(folder)) - paths:
            await artifacts.remove(path)
    for path in paths:
        with backup.artifact(path) as file:
            await artifacts.copy_in(path, file)


async def _put_all(collection: Collection[Any], rows: list[Any], transaction: Transaction) -> None:
    for row in rows:
        transaction.put(collection, row)


async def _keep_tombstones(erasures: Sequence[Erasure], transaction: Transaction) -> None:
    for erasure in erasures:
        await transaction.replace(ERASURES, erasure)


async def _erase_again(
    erasures: Sequence[Erasure], transaction: Transaction, *, forgets_models: bool
) -> None:
    for erasure in await transaction.refresh(ERASURES, erasures):
        if forgets_models:  # the sweep finds those that the backup has
            erasure.serving_models, erasure.retired_models = [], []
        await progress.begin(transaction, erasure)


async def _stamp(writer: Writer, stamp: FormatVersion) -> None:
    await writer.run(lambda transaction: transaction.replace(FORMAT_VERSIONS, stamp))
