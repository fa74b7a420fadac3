"""Decisions keep their traits for an episode, and reports add to what was decided."""

import asyncio

from mien_agent.profiles.collections import POLICIES
from mien_shared.events.topics import POLICY_UPDATED
from mien_shared.infra.store import fetch
from tests.support.harness import refusal


async def episode(mien, conversation_id="c"):
    return (await mien.api.decide("tutor", conversation_id=conversation_id)).episode_id


async def test_the_persona_comes_first_and_untouched_and_the_draw_is_logged(mien):
    persona = "  You teach {algebra}.\n%s $x \\n  "
    await mien.create(persona=persona, traits={"humor": 0.2})
    decision = await mien.api.decide("tutor", user_id="u1")
    assert decision.system_prompt == f"{persona}\n\n{decision.style_prompt}"
    assert (decision.policy_version, set(decision.params)) == (1, {"temperature", "max_tokens"})
    logged = await mien.api.get_interaction("tutor", decision.interaction_id)
    assert (logged.draw.traits, logged.user_id) == (decision.traits, "u1")
    assert 0 < logged.draw.probability <= 1


async def test_an_episode_keeps_its_traits_for_50_replies(mien):
    await mien.create()
    turns = (mien.api.decide("tutor", conversation_id="c") for _ in range(50))
    decisions = await asyncio.gather(*turns)
    assert len({(each.episode_id, each.system_prompt) for each in decisions}) == 1
    assert len({each.interaction_id for each in decisions}) == 50
    assert await episode(mien) != decisions[0].episode_id


async def test_an_episode_ends_after_30_idle_minutes(mien):
    await mien.create()
    first = await episode(mien)
    for _ in range(2):
        mien.clock.advance(minutes=25)
        assert await episode(mien) == first
    mien.clock.advance(minutes=30)
    assert await episode(mien) != first


async def test_the_owners_feedback_ends_that_episode_alone_and_a_users_ends_none(mien):
    await mien.create(owner_id="boss")
    rated, other = await mien.api.decide("tutor", conversation_id="c"), await episode(mien, "other")
    await mien.api.feedback(interaction_id=rated.interaction_id, user_id="u1", rating="down")
    await mien.learned_from(1)
    assert await episode(mien) == rated.episode_id
    await mien.api.feedback(interaction_id=rated.interaction_id, user_id="boss", rating="down")
    await mien.learned_from(2)
    fresh = await episode(mien)
    assert (fresh != rated.episode_id, await episode(mien)) == (True, fresh)
    assert await episode(mien, "other") == other


async def test_with_learning_down_decisions_go_on_and_new_bounds_hold_at_once(start):
    mien = await start(only=["agent"])
    await mien.api.create_agent("tutor", traits={"humor": 0.9})
    assert (await mien.api.decide("tutor", conversation_id="c")).traits["humor"] == 0.9
    await mien.api.update_agent("tutor", bounds={"humor": {"max": 0.25}})
    decision = await mien.api.decide("tutor", conversation_id="c")
    assert (decision.traits["humor"], decision.policy_version) == (0.25, 0)


async def test_an_older_policy_that_comes_late_is_ignored(mien):
    await mien.create()
    old = await fetch(mien.runtime.store, POLICIES, "tutor")
    await mien.api.update_agent("tutor", traits={"humor": 0.9})
    await mien.policy("tutor", lambda policy: policy.version == 2)
    await mien.produce(POLICY_UPDATED.name, POLICY_UPDATED.message(old, "x", mien.clock()).body)
    await mien.drained()
    assert (await mien.api.decide("tutor")).policy_version == 2


async def test_a_second_report_adds_to_the_first(mien):
    await mien.create()
    id_ = (await mien.api.decide("tutor", conversation_id="c", user_id="u1")).interaction_id
    messages = [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
    await mien.api.report("tutor", id_, messages=messages, steps=[{"id": "1", "text": "Think"}])
    await mien.api.report("tutor", id_, reply="Hello", steps=[{"id": "2"}], items=[])
    await mien.api.report("tutor", id_, reply="", user_id="u2")
    logged = await mien.api.get_interaction("tutor", id_)
    assert (logged.messages, logged.reply, logged.user_id) == (messages, "Hello", "u1")
    assert ([step.id for step in logged.steps], logged.items) == (["1", "2"], [])
    assert logged.draw is not None
    assert (await mien.api.list_interactions("tutor")).items == [logged]


async def test_reports_that_cannot_be_right_are_refused(mien):
    await mien.create()
    await mien.create("other")
    id_ = (await mien.api.decide("tutor", conversation_id="c")).interaction_id
    await mien.api.report("tutor", id_, reply="x" * 300_000)
    long = [{"role": "user", "content": "x" * 300_000}]
    for agent, fields, status, named in (
        ("other", {}, 422, "interactionId"),
        ("nobody", {}, 404, "nobody"),
        ("tutor", {"conversationId": "elsewhere"}, 409, "conversationId"),
        ("tutor", {"messages": [{"content": "Hi"}]}, 422, "messages.0"),
        ("tutor", {"messages": long}, 413, "512 KiB"),
    ):
        path = f"/api/agents/{agent}/interactions"
        assert named in refusal(
            await mien.call("POST", path, {"interactionId": id_} | fields), status
        )
    assert (await mien.api.get_interaction("tutor", id_)).messages is None
