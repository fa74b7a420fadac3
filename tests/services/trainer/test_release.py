"""Tests what becomes of a job, and of its model."""

import json
from pathlib import Path

import pytest

from mien import ApiError
from mien.models import Progress
from tests.support.harness import refusal
from tests.support.training import THINGS, job_once, pairs_on, rate, sound_evidence


@pytest.fixture(autouse=True)
async def rated(mien):
    await mien.create(training={"dailyJobs": 10})
    await rate(mien.api, pairs_on(THINGS[:5]))
    await mien.counts(total=10)


async def pinned(mien):
    adapter = (await mien.api.get_summary("tutor")).policy.pins.adapter
    return adapter and f"{adapter.name}@{adapter.version}"


@pytest.mark.both_modes
async def test_a_candidate_that_passes_goes_to_a_canary_and_a_rollback_restores_the_last(
    mien, trainer
):
    first = await trainer.run()
    assert (first.model, first.gates.verdict, await pinned(mien)) == ("tutor-dpo@1", "passed", None)
    canary = await mien.api.promote_experiment("tutor", first.experiment_id)
    version = (await mien.api.get_summary("tutor")).policy.version
    assert (canary.kind, await pinned(mien)) == ("canary", "tutor-dpo@1")
    assert "Promoted" in (await mien.api.get_job("tutor", first.id)).release

    second = await trainer.run()
    assert second.gates.against == "tutor-dpo@1"
    await mien.api.promote_experiment("tutor", second.experiment_id)
    assert await pinned(mien) == "tutor-dpo@2"
    assert (await mien.api.rollback("tutor", version)).version > version
    assert await pinned(mien) == "tutor-dpo@1"


@pytest.mark.parametrize(
    ("preferences", "verdict"), [([0] * 20, "failed"), ([1], "too little evidence")]
)
async def test_one_that_does_not_pass_is_kept_and_cannot_be_served(
    mien, trainer, preferences, verdict
):
    job = await trainer.run(evidence=sound_evidence(preferences=preferences))
    assert (job.state, job.gates.verdict, job.experiment_id) == ("finished", verdict, None)
    with pytest.raises(ApiError, match=verdict):
        await mien.api.set_pins("tutor", adapter=job.model)
    formats = {file.format for file in (await mien.api.get_model(job.model)).files}
    assert ("peft" in formats, "gguf" in formats) == (True, verdict != "failed")


async def test_the_newest_candidate_waits_for_the_running_experiment(mien, trainer):
    first, second, third = [await trainer.run() for _ in range(3)]
    assert third.release == f"Waits for {first.id} to end"
    await mien.api.stop_experiment("tutor", first.id)
    mien.clock.advance(seconds=11)
    await job_once(mien.api, lambda job: job.experiment_id == third.id)
    assert "newer" in (await mien.api.get_job("tutor", second.id)).release


@pytest.mark.parametrize("change", [{"training": {"release": "manual"}}, {"autonomy": "suggest"}])
async def test_an_owner_can_keep_the_last_word(mien, trainer, change):
    await mien.api.update_agent("tutor", **change)
    await mien.drained()
    job = await trainer.run()
    assert (job.experiment_id, f"--adapter {job.model}" in job.release) == (None, True)
    started = await mien.api.start_experiment("tutor", [{"adapter": job.model}], kind="canary")
    assert started.state == "running"


async def test_the_registry_checks_an_adapter_against_its_settings(mien, trainer):
    refused = await trainer.run(r=8)
    assert (refused.state, refused.model) == ("failed", None)
    assert "r is 8, where the settings say 16" in refused.reason

    job = await trainer.run()
    folder = Path(mien.runtime.settings.data_dir, "artifacts", (await trainer.order(job)).folder)
    metadata = json.loads((folder / "tutor-dpo.metadata.json").read_text())
    assert (metadata["settings"]["rank"], metadata["dataset"]["hash"]) == (16, job.dataset.hash)
    assert (await mien.api.verify_model(job.model)).is_sound
    (folder / "model.gguf").write_text("other")
    checks = (await mien.api.verify_model(job.model)).files
    assert [check.format for check in checks if not check.is_sound] == ["gguf"]
    with pytest.raises(ApiError, match="no scorer of choices"):
        await mien.api.set_pins("tutor", choice_models={"widgets": job.model})


async def test_reports_that_come_late_or_twice_change_nothing(mien, trainer):
    (job,) = (await mien.api.train("tutor", "dpo")).jobs
    await trainer.order(job)
    for revision in (3, 2):
        await trainer.report(
            job, revision=revision, state="running", progress=Progress(step=revision)
        )
    await job_once(mien.api, lambda job: job.progress.step == 3)
    done = await trainer.finish(job)
    await trainer.finish(job)
    await trainer.report(job, revision=20, state="failed")
    await mien.drained()
    assert await mien.api.get_job("tutor", job.id) == done
    assert len((await mien.api.list_models()).items) == 1


async def test_failing_and_cancelling_let_the_next_job_go(mien, trainer):
    first, second, third, *_ = (await mien.api.train("tutor", "all")).jobs
    await trainer.order(first)
    await trainer.report(first, state="failed", reason="No GPU")
    await trainer.order(second)
    assert (await mien.api.cancel_job("tutor", second.id)).state == "cancelled"
    await trainer.order(third)
    assert (await trainer.finish(second)).model is None
    path = f"/api/learning/agents/tutor/jobs/{first.id}/cancel"
    assert "has failed" in refusal(await mien.call("POST", path), 409)


async def test_an_agent_made_again_has_none_of_the_old_ones_jobs(mien, trainer):
    (job,) = (await mien.api.train("tutor", "dpo")).jobs
    await trainer.order(job)
    await mien.api.delete_agent("tutor")
    await mien.create()
    assert (await mien.api.list_jobs("tutor")).items == []
    assert (await mien.api.status()).tiers[1].state == "off"
