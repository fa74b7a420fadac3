"""Nothing may name a provider or rule set that is not there, or remove one that is named."""

import pytest

from tests.support.harness import refusal
from tests.support.training import THINGS, WITHOUT_TRAINER, job_once, pairs_on, rate

URL = "http://127.0.0.1:9/v1"
LEARNING = "/api/learning/agents/tutor"


async def draft(mien):
    return (await mien.api.edit_rules({"params": {"temperature": {"base": 0.4}}})).version


@pytest.mark.parametrize(
    ("routed_to_p", "field"),
    [
        ({"routing": {"provider": "p"}}, "routing"),
        ({"routing": {"fallback": {"provider": "p"}}}, "routing.fallback"),
        (
            {"routing": {"byTraits": [{"provider": "p", "when": {"humor": {"min": 0.6}}}]}},
            "routing.byTraits.0",
        ),
        ({"training": {"provider": "p"}}, "training"),
    ],
)
async def test_an_agent_names_only_a_provider_that_is_there_and_stays(mien, routed_to_p, field):
    await mien.create()
    for method, path in (("POST", "/api/agents"), ("PATCH", "/api/agents/tutor")):
        detail = refusal(await mien.call(method, path, routed_to_p), 422)
        assert detail.startswith(f"{field}.provider: there is no provider p")
    await mien.api.set_provider("p", URL, model="small")
    await mien.api.update_agent("tutor", **routed_to_p)
    assert "the agent tutor" in refusal(await mien.call("DELETE", "/api/providers/p"), 409)
    await mien.api.update_agent("tutor", **dict.fromkeys(routed_to_p))
    await mien.api.delete_provider("p")


async def test_a_route_always_has_a_model(mien):
    await mien.api.set_provider("p", URL)
    routed = {"id": "tutor", "routing": {"provider": "p"}}
    assert "routing.model: required" in refusal(await mien.call("POST", "/api/agents", routed), 422)
    await mien.api.set_provider("p", URL, model="small")
    await mien.create(routing=routed["routing"])
    assert "tutor" in refusal(await mien.call("PUT", "/api/providers/p", {"url": URL}), 409)


async def test_the_default_provider_can_go_if_the_environment_has_one(start):
    mien = await start()
    await mien.create()
    await mien.api.set_provider("default", URL, model="small")
    assert "tutor" in refusal(await mien.call("DELETE", "/api/providers/default"), 409)
    await (await start(["agent"], llm_url=URL, llm_model="small")).api.delete_provider("default")


@pytest.mark.both_modes
@pytest.mark.parametrize("pins", [{"ruleSet": 77}, {"route": {"provider": "p", "model": "m"}}])
async def test_experiments_and_pins_name_only_what_is_there(mien, pins):
    await mien.create()
    for method, path, body in (
        ("POST", "experiments", {"variants": [pins]}),
        ("POST", "experiments", {"variants": [{"policyVersion": 0}], "control": pins}),
        ("PUT", "pins", pins),
    ):
        assert "there is no" in refusal(await mien.call(method, f"{LEARNING}/{path}", body), 422)
    assert (await mien.api.list_experiments("tutor")).items == []


async def test_what_an_experiment_or_pin_serves_stays_until_it_is_unpinned(mien):
    api = mien.api
    await mien.create()
    await api.set_provider("p", URL, model="small")
    pins = {"ruleSet": await draft(mien), "route": {"provider": "p"}}
    removals = (("POST", "/api/rules/sets/1/reject"), ("DELETE", "/api/providers/p"))

    await api.start_experiment("tutor", [pins], id="trial")
    for removal in removals:
        assert "the experiment trial of tutor" in refusal(await mien.call(*removal), 409)
    await api.promote_experiment("tutor", "trial")
    pinned = (await api.list_policies("tutor")).items[0].version
    for removal in removals:
        assert "the pins of tutor" in refusal(await mien.call(*removal), 409)
    await api.set_pins("tutor")
    for removal in removals:
        assert (await mien.call(*removal)).is_success

    again = {"variants": [{"policyVersion": pinned}]}
    assert "rejected" in refusal(await mien.call("POST", f"{LEARNING}/experiments", again), 409)
    back = await api.rollback("tutor", pinned)
    assert (back.pins.rule_set, back.pins.route) == (None, None)
    assert ("rejected" in back.reason, "no provider p" in back.reason) == (True, True)


async def test_a_dataset_stays_while_a_job_needs_it(start):
    mien = await start(WITHOUT_TRAINER)
    await mien.create(training={"baseModel": "base"})
    await rate(mien.api, pairs_on(THINGS[:10]))
    await mien.drained()
    await mien.api.train("tutor", "dpo")
    job = await job_once(mien.api, lambda job: job.dataset)
    path = f"/api/learning/datasets/{job.dataset.name}"
    assert job.id in refusal(await mien.call("DELETE", path), 409)
    await mien.api.cancel_job("tutor", job.id)
    assert (await mien.call("DELETE", path)).is_success
