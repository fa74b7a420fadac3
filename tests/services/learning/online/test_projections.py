"""Tests the feedback totals by day, conversation, reply, step and user."""

from datetime import UTC, datetime

import pytest

from tests.support.harness import refusal


@pytest.mark.both_modes
async def test_feedback_by_day_conversation_reply_and_step(mien):
    await mien.create(traits={"humor": 0.9, "verbosity": 0.2})
    monday, tuesday = (datetime(2025, 3, day, 23, 30, tzinfo=UTC) for day in (3, 4))
    for id_, when in (("i1", monday), ("i2", tuesday)):
        await mien.api.report(
            "tutor", id_, conversation_id="c", user_id="u", reply="", created_at=when
        )
    vote = {"agent_id": "tutor", "user_id": "u"}
    await mien.api.feedback(**vote, interaction_id="i1", rating="up", created_at=monday)
    await mien.api.feedback(
        **vote, interaction_id="i1", step_id="s", rating="down", created_at=tuesday
    )
    await mien.api.feedback(**vote, conversation_id="c", score=4, created_at=tuesday)
    await mien.counts(total=3, unmatched=0)

    days = (await mien.api.list_days("tutor")).items
    assert [
        (one.day.day, one.interactions, one.feedback.total, one.engagement) for one in days
    ] == [(4, 1, 2, 2), (3, 1, 1, 1)]
    chat = await mien.api.get_conversation("tutor", "c")
    assert (chat.interactions, chat.feedback.positive, chat.feedback.average_score) == (2, 2, 4)
    reply = await mien.api.get_reward("tutor", "i1")
    assert (reply.feedback.total, [(one.id, one.feedback.negative) for one in reply.steps]) == (
        2,
        [("s", 1)],
    )
    (last,) = (await mien.api.list_actions("tutor", limit=1)).items
    assert (last.interaction_id, last.action, last.feedback.total) == ("i2", "reply", 0)
    summary = await mien.api.get_summary("tutor")
    assert (summary.tone, summary.autonomy, summary.engagement, summary.lift) == (
        "playful, brief",
        "auto",
        1.5,
        None,
    )
    assert {level: one.total for level, one in summary.feedback_by_level.items()} == {
        "reply": 1,
        "step": 1,
        "conversation": 1,
    }
    refusal(await mien.call("GET", "/api/learning/agents/tutor/conversations/other"), 404)


async def test_a_relationship_grows_with_replies_and_good_ratings_and_fades(mien):
    await mien.create()
    for user_id, rating in (("fan", "up"), ("critic", "down")):
        for _ in range(5):
            decision = await mien.api.decide("tutor", user_id=user_id)
        await mien.api.feedback(
            interaction_id=decision.interaction_id, user_id=user_id, rating=rating
        )
    await mien.learned_from(2)
    fan, critic = [
        await mien.api.get_relationship("tutor", user_id) for user_id in ("fan", "critic")
    ]
    assert (fan.interactions, fan.strength, critic.strength) == pytest.approx(
        (5, 0.33, 0.095), abs=0.001
    )
    mien.clock.advance(days=30)
    assert (await mien.api.get_relationship("tutor", "fan")).strength == pytest.approx(
        0.181, abs=0.001
    )


async def test_in_a_shared_conversation_a_rating_credits_its_own_agent_alone(mien):
    decisions = {}
    for agent_id in ("tutor", "other"):
        await mien.create(agent_id)
        decisions[agent_id] = await mien.api.decide(agent_id, conversation_id="room", user_id="u")
    await mien.api.feedback(
        interaction_id=decisions["tutor"].interaction_id, conversation_id="room", rating="down"
    )
    await mien.drained()
    assert [
        (await mien.api.get_reward(k, v.interaction_id)).weight for k, v in decisions.items()
    ] == [1, 0]
    assert [(await mien.api.get_summary(k)).rated_episodes for k in decisions] == [1, 0]
