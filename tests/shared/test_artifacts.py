"""The contract that the artifact store must meet, in a folder and on S3."""

import io
import os
import zipfile

import pytest

from mien_shared.infra.artifacts import ArtifactError, Artifacts, DamagedArtifactError, sha256_of
from mien_shared.infra.files import atomic_write
from tests.services.learning.maintenance.test_backups import back_up
from tests.support.maintenance import SECRET_USER, SECRET_WORD, erased, lived_in
from tests.support.s3 import bucket
from tests.support.training import WITHOUT_TRAINER, PlayedTrainer


@pytest.fixture(params=["folder", "s3"])
async def url(request, processes, monkeypatch, tmp_path):
    return (
        await bucket(processes, monkeypatch) if request.param == "s3" else str(tmp_path / "files")
    )


async def test_files_are_written_read_listed_and_removed(url, tmp_path):
    one, other = Artifacts(url), Artifacts(url)
    assert await other.paths_under("models") == []
    (source := tmp_path / "large").write_bytes(content := bytes(range(256)) * 40_000)
    digest = await one.put("models/m/1/weights", source)
    await one.write("models/m/1/notes", b"first")
    await one.write("models/m/10/notes", b"tenth")
    assert await other.paths_under("models/m/1") == ["models/m/1/notes", "models/m/1/weights"]
    await other.get("models/m/1/weights", digest, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == content

    await one.write("models/m/1/notes", b"the second")
    assert await other.size_of("models/m/1/notes") == 10
    with pytest.raises(DamagedArtifactError, match="altered"):
        await other.read("models/m/1/notes", sha256_of(b"first"))
    for _ in range(2):  # what is gone already is no fault
        await other.remove("models/m/1/notes")
        await other.remove_folder("models/m/1")
    assert await one.paths_under("models") == ["models/m/10/notes"]
    with pytest.raises(DamagedArtifactError, match="missing"):
        await one.read("models/m/1/weights", digest)


async def test_a_write_that_fails_leaves_the_old_file(url):
    class Broken(io.BytesIO):
        def read(self, size):
            if self.tell():
                raise OSError("The disk failed")
            return super().read(size)

    artifacts = Artifacts(url)
    await artifacts.write("datasets/d", b"whole")
    with pytest.raises(ArtifactError, match="disk failed"):
        await artifacts.copy_in("datasets/d", Broken(b"part"))
    assert await artifacts.read("datasets/d", sha256_of(b"whole")) == b"whole"
    assert await artifacts.paths_under("datasets") == ["datasets/d"]


async def test_an_erasure_reaches_datasets_models_and_a_backup(url, start, settings, tmp_path):
    mien = await start(WITHOUT_TRAINER, artifacts_url=url)
    await mien.create(training={"baseModel": "base", "release": "manual"})
    await lived_in(mien.api, rounds=2)
    await mien.drained()
    job = await PlayedTrainer(mien).run("kto")
    erasure = await erased(mien.api, user_id=SECRET_USER)
    assert (erasure.state, erasure.retired_models) == ("done", [job.model])

    await back_up(settings.model_copy(update={"artifacts_url": url}), tmp_path / "b.zip")
    with zipfile.ZipFile(tmp_path / "b.zip") as backup:
        files = {name: backup.read(name) for name in backup.namelist() if "artifacts/" in name}
    assert {name.split("/")[3] for name in files} == {"2"}
    assert [word in b"".join(files.values()).decode() for word in (SECRET_WORD, "thing")] == [
        False,
        True,
    ]


def test_where_a_file_needs_a_draft_an_abandoned_one_is_removed(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    old, recent, others = (tmp_path / f".{name}.draft" for name in ("a" * 16, "b" * 16, "essay"))
    for path in (old, recent, others):
        path.touch()
    os.utime(old, (0, 0))
    os.utime(others, (0, 0))
    with atomic_write(tmp_path / "new", 0o600) as file:
        file.write(b"whole")
    assert set(tmp_path.iterdir()) == {recent, others, tmp_path / "new"}
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o600
