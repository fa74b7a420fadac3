"""Tests steering by tags, custom traits, actions, exploration and autonomy."""

import pytest

from mien_learning.online.style.learner import LEARNERS
from mien_shared.infra.store import fetch
from mien_shared.maths.policy.tags import tag_directions
from tests.support.audience import brief, decide_many, mean_served, send_tags, teach
from tests.support.harness import refusal

EMOJI = {"emoji": {"low": "Use no emoji.", "high": "Use {many} emoji"}}


def test_tags_name_a_trait_and_a_direction():
    assert tag_directions(["Too long", "more-humor", "less_emoji", "wrong"]) == {
        "verbosity": -1,
        "humor": 1,
        "emoji": -1,
    }
    assert tag_directions(["too_long", "too_short"]) == {}


async def test_three_tags_from_the_owner_change_the_next_reply_and_can_be_taken_back(mien):
    await mien.create(owner_id="boss")
    before = await teach(mien, 200, lambda traits: traits["verbosity"] > 0.55)
    ids = await send_tags(mien, "boss", "too_long", conversation_id="endless")
    reply = await mien.api.decide("tutor", user_id="boss", conversation_id="endless")
    assert reply.traits["verbosity"] <= before.traits["verbosity"] - 0.2
    assert (
        "heard the owner ask for less verbosity (1 tag)"
        in (await mien.api.list_policies("tutor")).items[0].reason
    )
    for id_ in ids:
        await mien.api.withdraw_feedback(id_)
    await mien.policy("tutor", lambda policy: policy.traits == before.traits)


async def test_an_owners_tags_weigh_more_than_a_users_and_the_latest_win(mien):
    moved = {}
    for agent_id, user_id in (("theirs", "u1"), ("tutor", "boss")):
        await mien.create(agent_id, owner_id="boss", exploration={"enabled": False, "holdout": 0})
        await send_tags(mien, user_id, "more_humor", 2, agent_id)
        moved[user_id] = (await mien.api.get_agent(agent_id)).behavior_policy.traits["humor"]
    assert moved == {"u1": 0.5, "boss": 0.9}
    await send_tags(mien, "boss", "more_humor", 8)
    await send_tags(mien, "boss", "too_silly", 2)
    assert (await mien.api.get_agent("tutor")).behavior_policy.traits["humor"] <= 0.8
    await mien.api.update_agent("tutor", traits={"humor": 0.1})
    await mien.policy("tutor", lambda policy: policy.traits["humor"] == 0.1)
    assert "The owner changed traits" in (await mien.api.list_policies("tutor")).items[0].reason


@pytest.mark.both_modes
async def test_a_custom_trait_is_compiled_learned_and_can_be_removed(mien):
    await mien.create()
    await teach(mien, 20, brief)
    await mien.api.update_agent("tutor", custom_traits=EMOJI, bounds={"emoji": {"max": 0.9}})
    policy = await teach(mien, 160, lambda traits: traits["emoji"] > 0.55)
    assert 0.7 <= policy.traits["emoji"] <= 0.9
    assert "Use {many} emoji" in policy.style_prompt
    running = await mien.api.decide("tutor", conversation_id="c")
    await mien.api.update_agent("tutor", custom_traits={"emoji": None})
    assert "emoji" not in (await mien.api.decide("tutor", conversation_id="c")).system_prompt
    await mien.api.feedback(interaction_id=running.interaction_id, tags=["less_emoji"])
    assert "emoji" not in (await mien.learned_from(181)).traits


async def test_bad_steering_is_refused_by_name(mien):
    for body, named in (
        ({"customTraits": {"humor": EMOJI["emoji"]}}, "customTraits.humor"),
        ({"customTraits": {"x": {"low": "Same", "high": "Same."}}}, "customTraits.x"),
        ({"lockedTraits": ["wit"]}, "lockedTraits.wit"),
        ({"autonomy": "full"}, "autonomy"),
        ({"exploration": {"holdout": 0.9}}, "exploration.holdout"),
        ({"platformBounds": {}}, "platformBounds"),
    ):
        assert named in refusal(await mien.call("POST", "/api/agents", body), 422)


async def test_how_often_to_speak_is_learned_and_silence_teaches_no_trait(mien):
    await mien.create(action_bounds={"post": {"max": 0.3}})
    sent = spoken = 0
    for occasion, rating in (("group", "down"), ("post", "up")):
        decisions = await decide_many(mien, 100, occasion=occasion)
        spoken += sum(one.should_respond for one in decisions)
        votes = [
            {"interactionId": one.interaction_id, "rating": rating}
            for one in decisions
            if one.should_respond
        ]
        sent += len(await mien.api.feedback_batch(votes))
    silence = next(one for one in decisions if not one.should_respond)
    await mien.api.feedback(interaction_id=silence.interaction_id, rating="down")
    rates = (await mien.learned_from(sent + 1)).action_policy.rates
    assert (rates["direct"], rates["group"] < 0.25, rates["post"]) == (1, True, 0.3)
    assert (
        5 < sum(one.should_respond for one in await decide_many(mien, 100, occasion="group")) < 30
    )

    learner = await fetch(mien.runtime.store, LEARNERS, "tutor")
    assert learner.metrics.by_ratings.users == spoken
    records = {one.action: one for one in (await mien.api.get_summary("tutor")).actions}
    assert [
        records[name].success_rate for name in ("group:spoke", "post:spoke", "group:silent")
    ] == [0, 1, None]


async def test_epsilon_falls_as_set_and_a_switch_ends_exploring_at_once(mien):
    settings = {"epsilon": 0.3, "minEpsilon": 0.2, "afterInteractions": 10, "holdout": 0}
    first = await mien.create(exploration=settings)
    assert first.exploration.epsilon == 0.3
    await decide_many(mien, 10, conversation_id="c")
    await mien.policy("tutor", lambda policy: policy.exploration.epsilon == 0.2)
    await mien.api.update_agent("tutor", exploration={"enabled": False})
    later = [*await decide_many(mien, 20), await mien.api.decide("tutor", conversation_id="c")]
    assert all(one.traits == first.traits for one in later)


async def test_off_serves_the_owners_settings_at_once_and_loses_nothing(mien):
    first = await mien.create()
    learned = await teach(mien, 100, brief)
    await mien.api.update_agent("tutor", autonomy="off")
    assert all(one.traits == first.traits for one in await decide_many(mien, 20))
    await mien.drained()
    refusal(await mien.call("POST", "/api/learning/agents/tutor/rollback", {"version": 2}), 409)
    await mien.api.update_agent("tutor", autonomy="auto")
    await mien.policy(
        "tutor", lambda policy: policy.version > learned.version and policy.traits == learned.traits
    )


async def test_suggest_learns_and_waits_for_the_owner(mien):
    first = await mien.create(autonomy="suggest")
    path = "/api/learning/agents/tutor/approve"
    assert "no change" in refusal(await mien.call("POST", path), 409)
    waiting = await teach(mien, 140, brief)
    assert (waiting.traits, waiting.suggestion.traits["verbosity"] < 0.4) == (first.traits, True)
    assert await mean_served(mien, "verbosity") == pytest.approx(0.5, abs=0.05)
    assert "Awaiting approval" in (await mien.api.list_policies("tutor")).items[0].reason

    await teach(mien, 20, lambda traits: traits["humor"] > 0.5)
    await mien.api.update_agent("tutor", action_policy={"postProbability": 0.9})
    await mien.policy("tutor", lambda policy: policy.action_policy.post_probability == 0.9)
    approved = await mien.api.approve("tutor", waiting.version)
    assert (approved.traits, approved.cause) == (waiting.suggestion.traits, "approval")
    assert approved.action_policy.post_probability == 0.9
    assert (await teach(mien, 40, lambda traits: not brief(traits))).traits == approved.traits
