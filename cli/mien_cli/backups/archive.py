"""Defines the backup file: a ZIP of a manifest, each collection as JSON Lines, and artifacts."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Self

from pydantic import Field, ValidationError

from mien.models.base import Model, Time
from mien_cli.output import CommandError
from mien_shared.infra.store.formats import check_is_known

MANIFEST = "manifest.json"
ARTIFACT_FOLDERS = ("datasets", "models")


class Manifest(Model):
    format: int = Field(ge=1)
    created_at: Time
    signing_key_check: str | None = None
    """An empty string encrypted with the signing key, so that a restore can recognize the key."""
    rows: dict[str, int] = Field(default_factory=dict)
    has_artifacts: bool = True
    artifacts: list[str] = Field(default_factory=list)


def rows_entry(collection: str) -> str:
    return f"store/{collection}.jsonl"


def artifact_entry(path: str) -> str:
    return f"artifacts/{path}"


class Backup:
    """Reads a backup file. Any damage is raised as a `CommandError` that names the entry."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path, self._archive = path, archive
        self.manifest = Manifest.model_validate_json(archive.read(MANIFEST), extra="ignore")
        check_is_known(self.manifest.format, str(path))

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator[Self]:
        try:
            archive = zipfile.ZipFile(path)
        except OSError as error:
            raise CommandError(f"Can't read {path}: {error.strerror}") from None
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise CommandError(f"{path} is not a backup of Mien's, or was cut short") from None
        with archive:
            with reporting_damage(path, MANIFEST):
                backup = cls(path, archive)
            yield backup

    def rows(self, collection: str) -> Iterator[str]:
        entry, count = rows_entry(collection), 0
        if expected := self.manifest.rows.get(collection, 0):
            with reporting_damage(self.path, entry), self._archive.open(entry) as lines:
                for line in lines:
                    count += 1
                    yield line.decode()
        if count != expected:
            raise CommandError(f"{self.path} is damaged: {entry} has {count} rows of {expected}")

    @contextmanager
    def artifact(self, path: str) -> Iterator[IO[bytes]]:
        parts = PurePosixPath(path).parts
        if ".." in parts or "\\" in path or not parts or parts[0] not in ARTIFACT_FOLDERS:
            raise CommandError(f"{self.path} names a file outside the artifacts: {path}")
        entry = artifact_entry(path)
        with reporting_damage(self.path, entry), self._archive.open(entry) as file:
            yield file


@contextmanager
def reporting_damage(path: Path, entry: str) -> Iterator[None]:
    try:
        yield
    except KeyError:
        raise CommandError(f"{path} is not a whole backup of Mien's: it has no {entry}") from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
        *(ValidationError, UnicodeDecodeError),
    ):
        raise CommandError(f"{path} is damaged: {entry} can't be read") from None
