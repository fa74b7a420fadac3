"""Tests importing, finding, verifying and serving the registry's models."""

import base64
import json
import shutil
from random import Random

import pytest

from mien import ApiError
from mien_shared.infra.artifacts import ArtifactError, Artifacts, sha256_of
from mien_shared.infra.scorers.onnx_graph import Graph
from tests.support.choices import WIDGETS, ask, log_at_random, share_right, summary
from tests.support.waiting import eventually


@pytest.fixture
async def model(mien):
    await mien.create()
    await log_at_random(mien, 150)
    return await mien.api.train_choice("tutor", "widgets")


async def pinned(mien, reference):
    version = (await mien.api.set_pins("tutor", choice_models={"widgets": reference})).version
    await mien.policy("tutor", lambda policy: policy.version >= version)


@pytest.mark.both_modes
async def test_a_model_is_really_served_from_each_format(mien, model, settings, monkeypatch):
    runs, run = [], Graph.run
    monkeypatch.setattr(Graph, "run", lambda *given: runs.append(1) or run(*given))
    paths = {file.format: settings.data_dir / "artifacts" / file.path for file in model.files}
    contents = {format_: path.read_bytes() for format_, path in paths.items()}
    assert contents.keys() == {"safetensors", "onnx", "json"}
    for format_, path in paths.items():
        for other in paths.values():
            other.unlink(missing_ok=True)
        path.write_bytes(contents[format_])
        await pinned(mien, f"tutor-widgets:{format_}")
        runs.clear()
        asked = await ask(mien, 30, Random(0), fallback=["news"])
        assert ({one.led_by for _, one in asked}, share_right(asked) > 0.85) == ({"model"}, True)
        assert (len(runs) >= 30) == (format_ == "onnx")


async def test_its_metadata_stands_beside_it(mien, model, settings):
    beside = settings.data_dir / "artifacts/models/tutor-widgets/1/tutor-widgets.metadata.json"
    metadata = json.loads(beside.read_text())
    dataset = await mien.api.get_dataset(metadata["dataset"]["name"])
    assert (metadata["dataset"]["hash"], metadata["dataset"]["firstAt"]) == (
        dataset.hash,
        "2025-01-01T00:00:00Z",
    )
    assert (metadata["settings"]["rank"], metadata["results"]["accuracy"]) == (32, 1)
    assert metadata["trainedAt"]


async def test_an_altered_file_is_found_out_and_the_fallback_is_served(mien, model, settings):
    await pinned(mien, "tutor-widgets")
    path = settings.data_dir / "artifacts" / model.files[0].path
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    checked = await mien.api.verify_model("tutor-widgets")
    assert [file.is_sound for file in checked.files] == [False, True, True]
    assert (
        await mien.api.choose("tutor", "widgets", WIDGETS, fallback=["news"])
    ).led_by == "fallback"
    assert "checksum" in (await summary(mien, lambda now: now.last_fault)).reason


async def test_versions_are_found_as_latest_by_number_and_by_label(mien, model):
    await mien.api.train_choice("tutor", "widgets", rank=4, preferred_format="json")

    async def version(reference):
        return (await mien.api.get_model(reference)).version

    await mien.api.update_model("tutor-widgets@2", label="stable")
    await mien.api.update_model("tutor-widgets@1", label="stable")
    assert [await version(f"tutor-widgets{tag}") for tag in ("", "@latest", "@1", "@stable")] == [
        2,
        2,
        1,
        1,
    ]
    assert len(json.loads(await mien.api.download_model("tutor-widgets"))["tensors"]["pair"]) == 4
    for missing in ("tutor-widgets@3", "tutor-widgets@x", "../x", "tutor-widgets@" + "9" * 90):
        with pytest.raises(ApiError, match=r"there is no|No route"):
            await version(missing)


async def test_a_folder_is_discovered_once_and_its_bad_files_are_named(
    mien, model, start, settings, tmp_path
):
    folder = tmp_path / "models"
    shutil.copytree(settings.data_dir / "artifacts/models", folder)
    (folder / "bare.onnx").write_bytes(await mien.api.download_model("tutor-widgets:onnx"))
    shutil.copytree(folder / "tutor-widgets/1", folder / "altered")
    with (folder / "altered/tutor-widgets.json").open("a") as file:
        file.write(" ")
    (folder / "config.json").write_text("{}")
    (folder / "raw.pt").write_text("")
    other = await start(data_dir=tmp_path / "other", models_dir=folder, kafka_brokers=())
    await eventually(other.api.list_models, lambda page: len(page.items) == 2)

    found = {one.path: one.model or one.error for one in (await other.api.discover_models()).items}
    expected = ["checksum", "bare@1", "not a scorer", "must be converted", "tutor-widgets@1"]
    assert all(part in said for part, said in zip(expected, found.values(), strict=True)), found
    imported = await other.api.get_model("tutor-widgets")
    assert (imported.origin, imported.dataset, imported.results) == (
        "imported",
        model.dataset,
        model.results,
    )


async def test_a_model_that_needs_an_encoder_is_not_pinned_without_it(mien, model):
    document = json.loads(await mien.api.download_model("tutor-widgets:json")) | {"encoder": "e5"}
    await mien.api.import_model(
        {"name": "m", "files": {"json": base64.b64encode(json.dumps(document).encode()).decode()}}
    )
    with pytest.raises(ApiError, match="MIEN_ENCODER=e5"):
        await pinned(mien, "m")


async def test_a_better_model_wins_its_canary(mien, model):
    await mien.api.update_agent("tutor", choices={"widgets": {"takesOver": False}})
    await mien.api.start_canary(
        "tutor", {"choiceModels": {"widgets": model.name}}, id="c", ramp=[0.5]
    )
    await mien.policy("tutor", lambda policy: policy.experiment_id)
    random = Random(0)

    async def more_users():
        await mien.api.feedback_batch(
            {"interactionId": one.interaction_id, "rating": one.chosen[0].id == wanted}
            for wanted, one in await ask(mien, 40, random, fallback=["news"])
        )
        return (await mien.api.get_agent("tutor")).behavior_policy.pins.choice_models

    assert (await eventually(more_users))["widgets"].version == 1


async def test_logs_with_no_preference_train_nothing(mien):
    await mien.create()
    for _, choice in await ask(mien, 10, Random(0)):
        await mien.api.feedback(interaction_id=choice.interaction_id, rating="up")
    await mien.drained()
    with pytest.raises(ApiError, match="did better than another"):
        await mien.api.train_choice("tutor", "widgets")


async def test_artifacts_may_be_in_any_store_that_fsspec_knows(tmp_path):
    artifacts = Artifacts(f"memory://{tmp_path.name}")
    await artifacts.write("a/b", b"x")
    assert await artifacts.read("a/b", sha256_of(b"x")) == b"x"
    await artifacts.remove("a/b")
    with pytest.raises(ArtifactError, match="missing"):
        await artifacts.read("a/b", sha256_of(b"x"))
