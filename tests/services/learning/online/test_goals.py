"""Lift and the harm test go by what the owner cares about."""

import pytest

from tests.support.audience import decide_many


async def until_fallback(mien, vote_on, most=1500):
    """`vote_on(is_plain, number)` gives the feedback for a reply, or None."""
    for start in range(0, most, 20):
        decisions = await decide_many(mien, 20)
        votes = [
            {"interactionId": one.interaction_id, **vote}
            for at, one in enumerate(decisions, start)
            if (vote := vote_on(not one.style_prompt, at))
        ]
        await mien.api.feedback_batch(votes)
        await mien.drained()
        if (summary := await mien.api.get_summary("tutor")).policy.fallen_back:
            return summary
    pytest.fail("It never fell back")


@pytest.mark.parametrize(("goal", "measure"), [("ratings", "signals"), ("Resolved", "resolved")])
async def test_an_agent_with_only_outcomes_has_a_lift_and_falls_back(mien, goal, measure):
    await mien.create(goal=goal)
    summary = await until_fallback(
        mien, lambda is_plain, _: {"signal": {"name": "resolved" if is_plain else "escalated"}}
    )
    assert summary.lift.measure == measure
    assert summary.lift.estimate < -0.3
    assert summary.feedback.total == 0


async def test_a_goal_outranks_ratings_and_needs_no_weight_or_opposite(mien):
    await mien.create(goal="purchased", exploration={"holdout": 0.3})

    def vote_on(is_plain, number):
        said = {"signal": {"name": "purchased"}} if is_plain else {"rating": "up"}
        return said | {"userId": f"u{number}"}

    assert (await until_fallback(mien, vote_on)).lift.estimate < -0.3


async def test_ten_busy_raters_are_protected_and_excluding_them_ends_the_fallback(mien):
    await mien.create()
    await until_fallback(mien, lambda is_plain, at: {"rating": is_plain, "userId": f"u{at % 10}"})
    for number in range(10):
        await mien.api.exclude_rater(f"u{number}")
    await mien.policy("tutor", lambda policy: not policy.fallen_back)


async def test_a_signal_is_implicit_from_a_browser_too_and_never_a_neutral_judgement(mien):
    await mien.create()
    decision = await mien.api.decide("tutor", user_id="u")
    browser, reply = mien.client(decision.feedback_token), decision.interaction_id
    copied = await browser.feedback(interaction_id=reply, signal={"name": "copy"})
    await mien.api.feedback(interaction_id=reply, signal={"name": "edit"}, source="user")
    records = (await mien.api.list_feedback("tutor")).items
    assert [one.source for one in records] == ["user", "implicit"]
    await mien.drained()
    assert (await mien.api.get_summary("tutor")).feedback.total == 0
    await browser.withdraw_feedback(copied)
    assert (await mien.reward(reply)).reward == pytest.approx(-0.4)


async def test_a_signal_with_no_weight_is_a_finding_until_it_is_given_one(mien):
    async def findings():
        await mien.drained()
        found = (await mien.api.audit()).items
        return [(one.count, one.examples) for one in found if one.check == "unweighted_signal"]

    await mien.create()
    reply = (await mien.api.decide("tutor")).interaction_id
    for name in ("purchased", "purchased", "copy", "new_topic"):
        await mien.api.feedback(interaction_id=reply, signal={"name": name})
    assert await findings() == [(2, ["purchased"])]
    await mien.api.update_agent("tutor", signals={"weights": {"purchased": 0}})
    assert await findings() == []
