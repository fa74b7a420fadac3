"""One tag is one step the right way, and words are added to a rating without replacing it."""

import pytest

from tests.support.audience import decide_many, send_tags, teach
from tests.support.chats import reply_to, user


async def test_the_owners_tag_is_a_step_from_the_best_guess_whatever_was_drawn(mien):
    drawn = set()
    for number in range(12):
        agent = f"agent{number}"
        await mien.create(agent, owner_id="boss")
        await teach(mien, 20, lambda _: True, agent)
        decision = await mien.api.decide(agent, user_id="boss")
        drawn.add(decision.traits["verbosity"])
        await mien.api.feedback(
            interaction_id=decision.interaction_id, user_id="boss", rating="down", tags=["Too long"]
        )
        best = (await mien.learned_from(21, agent)).traits["verbosity"]
        assert best in (0.3, 0.4)
        served = await decide_many(mien, 10, agent, user_id="boss")
        assert max(one.traits["verbosity"] for one in served) <= best
    assert min(drawn) < 0.5 < max(drawn)


async def test_withdrawing_the_owners_tag_takes_back_its_step(mien):
    await mien.create(owner_id="boss")
    first, _ = await send_tags(mien, "boss", "too-long", times=2)
    assert (await mien.learned_from(2)).traits["verbosity"] == 0.1
    await mien.api.withdraw_feedback(first)
    await mien.policy("tutor", lambda policy: policy.traits["verbosity"] == 0.3)


async def test_a_users_tag_is_one_step_and_only_for_them(mien):
    first = await mien.create(exploration={"holdout": 0})
    await teach(mien, 20, lambda _: True)
    await send_tags(mien, "u", "too_long", times=1)
    await mien.drained()
    taste = (await mien.api.list_preferences("tutor", "u")).taste
    assert taste["verbosity"] in (0.3, 0.4)
    assert max(one.traits["verbosity"] for one in await decide_many(mien, 30, user_id="u")) < 0.5
    assert (await mien.learned_from(21)).traits == first.traits


@pytest.mark.parametrize(("ending", "verbosity"), [("truncated", 0.3), ("failed", 0.5)])
async def test_only_too_long_counts_on_a_truncated_reply(mien, ending, verbosity):
    first = await mien.create(owner_id="boss")
    decision = await reply_to(mien, [user("Hi")], report={"ending": ending}, user_id="boss")
    await mien.api.feedback(
        interaction_id=decision.interaction_id, user_id="boss", tags=["too_long", "too_silly"]
    )
    await mien.drained()
    assert (await mien.learned_from(1)).traits == first.traits | {"verbosity": verbosity}


@pytest.mark.both_modes
async def test_a_comment_and_tags_add_to_a_thumb_until_another_replaces_it(mien):
    await mien.create(owner_id="boss")
    reply = (await mien.api.decide("tutor")).interaction_id

    async def send(**said):
        return await mien.api.feedback(interaction_id=reply, user_id="boss", **said)

    async def state():
        reward, summary = await mien.reward(reply), await mien.api.get_summary("tutor")
        return reward.reward, summary.feedback.total, summary.policy.traits["verbosity"]

    thumb = await send(rating="down")
    await send(tags=["too_long"])
    comment = await send(comment="It rambles")
    assert await state() == (-1, 1, 0.3)
    for record in (thumb, comment):
        assert (await mien.api.get_fate("tutor", record)).state == "counted"
    await mien.api.withdraw_feedback(comment)
    assert await state() == (-1, 1, 0.3)
    await send(tags=["too_short"])
    assert await state() == (-1, 1, 0.5)
    await send(rating="down", tags=["too_long"])
    assert await state() == (-1, 1, 0.3)
    await send(rating="up")
    assert await state() == (1, 1, 0.5)


async def test_a_tag_is_found_however_it_is_spelt(mien):
    await mien.create()
    await send_tags(mien, "u", "Too-Long", times=1)
    assert len((await mien.api.list_feedback("tutor", tag="too long")).items) == 1
