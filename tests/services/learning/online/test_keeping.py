"""What an agent has learned outlasts bad hours, bursts and noise."""

from random import Random

import pytest

from tests.support.audience import decide_many, teach
from tests.support.chats import reply_to, user


@pytest.fixture
async def taught(mien):
    """The policy of an agent that 400 people have asked for less humor."""
    random = Random(1)
    await mien.create()
    policy = await teach(mien, 400, lambda traits: random.random() < 1.05 - traits["humor"])
    assert policy.traits["humor"] <= 0.3
    return policy


async def vote_on(mien, decisions, **vote):
    seen = (await mien.api.get_agent("tutor")).behavior_policy.feedback_count
    for at, one in enumerate(decisions):
        await mien.api.feedback(interaction_id=one.interaction_id, user_id=f"late{at}", **vote)
    return await mien.learned_from(seen + len(decisions))


async def alerts(mien):
    await mien.drained()
    return [alert.kind for alert in (await mien.api.list_alerts()).items]


async def test_a_version_says_how_sure_it_is(mien, taught):
    versions = (await mien.api.list_policies("tutor")).items
    assert all("% sure)" in one.reason for one in versions if one.changes)
    assert (await mien.api.get_summary("tutor")).has_preference


async def test_a_run_of_thumbs_down_alerts_and_changes_no_trait(mien, taught):
    policy = await vote_on(mien, await decide_many(mien, 12), rating="down")
    assert policy.traits == taught.traits
    assert await alerts(mien) == ["sentiment_drop"]
    await mien.api.rollback("tutor", 0)
    assert (await mien.api.resume("tutor")).traits == taught.traits


async def test_excluding_the_raters_who_turned_an_agent_turns_it_back(mien, taught):
    await vote_on(mien, await decide_many(mien, 12), rating="down")
    random = Random(2)
    policy = await teach(mien, 200, lambda traits: random.random() < 0.1 + 2 * traits["humor"])
    assert policy.traits["humor"] > taught.traits["humor"]
    for name in [f"late{at}" for at in range(12)] + [f"voter{412 + at}" for at in range(200)]:
        await mien.api.exclude_rater(name, "tutor")
    await mien.drained()
    assert (await mien.api.get_agent("tutor")).behavior_policy.traits == taught.traits


@pytest.mark.parametrize(
    ("count", "vote"),
    [
        (20, {"rating": "down", "confidence": 0.01}),
        (50, {"signal": {"name": "dwell_time", "value": 40}}),
    ],
)
async def test_light_votes_and_good_signals_raise_no_alarm(mien, taught, count, vote):
    policy = await vote_on(mien, await decide_many(mien, count), **vote)
    assert policy.traits == taught.traits
    assert await alerts(mien) == []


@pytest.mark.parametrize("is_rated_first", [False, True])
async def test_a_chat_whose_provider_failed_teaches_nothing(mien, is_rated_first):
    await mien.create()
    decision = await mien.api.decide("tutor", conversation_id="c")
    steps = [
        lambda: mien.api.report("tutor", decision.interaction_id, ending="failed"),
        lambda: mien.api.feedback(agent_id="tutor", conversation_id="c", user_id="u", score=1),
    ]
    for step in reversed(steps) if is_rated_first else steps:
        await step()
        await mien.drained()
    summary = await mien.api.get_summary("tutor")
    assert (summary.feedback.negative, summary.rated_episodes) == (1, 0)

    await reply_to(mien, [user("Again")], report={"ending": "truncated"}, conversation_id="c")
    await mien.drained()
    assert (await mien.api.get_summary("tutor")).rated_episodes == 1


async def test_a_visitor_who_opens_many_chats_has_the_influence_of_one(mien, taught):
    for _ in range(5):
        await mien.api.feedback_batch(
            {"interactionId": one.interaction_id, "rating": "down", "tags": ["too_serious"]}
            for one in await decide_many(mien, 13)
        )
        await mien.drained()
    assert (await mien.learned_from(465)).traits == taught.traits


async def test_one_tag_clicked_many_times_is_one_tag(mien):
    first, decision = await mien.create(), await mien.api.decide("tutor")
    click = {"interactionId": decision.interaction_id, "tags": ["too_short"]}
    await mien.api.feedback_batch([click] * 200)
    assert (await mien.learned_from(200)).traits == first.traits


async def test_an_agent_whose_users_are_all_anonymous_learns(mien):
    await mien.create()
    for _ in range(10):
        await mien.api.feedback_batch(
            {"interactionId": one.interaction_id, "rating": one.traits["humor"] < 0.45}
            for one in await decide_many(mien, 20)
        )
        await mien.drained()
    assert (await mien.learned_from(200)).traits["humor"] < 0.45


async def test_exploring_starts_with_ratings_and_stays_near_the_best_guess(mien):
    first = await mien.create()
    assert not (await mien.api.get_summary("tutor")).has_preference
    assert {one.style_prompt for one in await decide_many(mien, 100)} == {""}
    assert (await teach(mien, 20, lambda _: True)).traits == first.traits
    served = {x for one in await decide_many(mien, 100) for x in one.traits.values()}
    assert served == {0.3, 0.4, 0.5, 0.6, 0.7}


async def test_exploring_dies_down_when_ratings_stop_and_returns_with_them(mien):
    async def share_styled():
        await mien.drained()
        return sum(bool(one.style_prompt) for one in await decide_many(mien, 100)) / 100

    await mien.create()
    await teach(mien, 20, lambda _: True)
    assert await share_styled() > 0.7
    await decide_many(mien, 1000)
    assert await share_styled() < 0.25
    await teach(mien, 20, lambda _: True)
    assert await share_styled() > 0.7
