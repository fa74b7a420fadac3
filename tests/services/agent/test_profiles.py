"""Agents are created, patched and deleted, and bad settings are refused."""

import pytest

from tests.support.harness import refusal


async def test_a_new_agent_is_version_0_until_learning_answers(mien):
    created = await mien.api.create_agent(traits={"humor": 0.73}, bounds={"empathy": {"max": 0.2}})
    assert (created.behavior_policy.version, created.traits["curiosity"]) == (0, 0.5)
    first = await mien.policy(created.id, lambda policy: policy.version)
    assert (first.version, first.feedback_count) == (1, 0)
    assert first.traits == created.traits | {"empathy": 0.2}


async def test_a_patch_merges_and_null_restores_a_default(mien):
    await mien.create(
        name="Ada", traits={"humor": 0.9, "empathy": 0.1}, metadata={"a_b": 1, "c": 2}
    )
    patch = {
        "name": None,
        "owner_id": "o1",
        "traits": {"humor": None, "verbosity": 0.2},
        "action_policy": {"post_probability": 0.5},
        "metadata": {"c": None, "d_e": 3},
    }
    agent = (await mien.call("PATCH", "/api/agents/tutor", patch)).json()
    assert (agent["name"], agent["ownerId"], agent["metadata"]) == (
        None,
        "o1",
        {"a_b": 1, "d_e": 3},
    )
    assert [agent["traits"][name] for name in ("humor", "empathy", "verbosity")] == [0.5, 0.1, 0.2]
    policy = await mien.policy("tutor", lambda policy: policy.version == 2)
    assert (policy.traits, policy.action_policy.post_probability) == (agent["traits"], 0.5)


async def test_bad_settings_are_refused_by_name(mien):
    await mien.create()
    bad = [
        ({"traits": {"humor": 1.1}}, "traits.humor"),
        ({"traits": {"humor": True}}, "traits.humor"),
        ({"traits": {"humour": 0.1}}, "humour"),
        ({"bounds": {"humor": {"min": 0.8, "max": 0.2}}}, "bounds.humor"),
        ({"behaviorPolicy": None}, "behaviorPolicy"),
        ({"persona": "\ud800"}, "persona"),
        ({"id": "a/b"}, "id"),
        ({"id": ".."}, "id"),
    ]
    for body, named in bad:
        assert named in refusal(await mien.call("POST", "/api/agents", body), 422)
        assert named in refusal(await mien.call("PATCH", "/api/agents/tutor", body), 422)
    refusal(await mien.call("PATCH", "/api/agents/tutor", {"id": "other"}), 422)
    refusal(await mien.call("POST", "/api/agents", {"id": "tutor"}), 409)
    assert [agent.id for agent in (await mien.api.list_agents()).items] == ["tutor"]


@pytest.mark.both_modes
async def test_an_agent_made_again_starts_afresh_with_higher_versions(mien):
    await mien.create()
    old = await mien.api.decide("tutor", conversation_id="c")
    await mien.api.feedback(interaction_id=old.interaction_id, rating="down")
    last = await mien.learned_from(1)
    await mien.api.delete_agent("tutor")
    refusal(await mien.call("POST", "/api/agents/tutor/decisions"), 404)
    assert (await mien.api.list_agents()).items == []

    reborn = await mien.create(traits={"humor": 0.1})
    assert (reborn.version > last.version, reborn.traits["humor"]) == (True, 0.1)
    assert (await mien.api.decide("tutor", conversation_id="c")).episode_id != old.episode_id
    late = {"interactionId": old.interaction_id, "rating": "up"}
    assert "deleted" in refusal(await mien.call("POST", "/api/feedback", late), 410)
    assert (await mien.api.get_summary("tutor")).rated_episodes == 0
    refusal(await mien.call("POST", "/api/learning/agents/tutor/rollback", {"version": 1}), 404)
