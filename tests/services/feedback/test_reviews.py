"""The review queue ranks replies, and a reviewer's agreement weighs their votes."""

import pytest

from mien import ApiError
from tests.support.chats import log_replies, user
from tests.support.waiting import eventually


async def queue(client, **query):
    return [item.interaction_id for item in (await client.review_queue(**query)).items]


async def reviewer(mien, name, **grant):
    return mien.client(await mien.key("reviewer", reviewer_id=name, **grant))


async def test_the_queue_puts_complaints_and_new_questions_first(mien):
    await mien.create()
    for id_, prompt, more in (
        ("complained of", "Hi", {}),
        ("novel", "Explain medieval falconry", {}),
        ("ordinary", "Hi", {}),
        ("cut", "Hi", {"ending": "cut"}),
        ("the reviewer's own", "Hi", {"user_id": "r1"}),
    ):
        await mien.api.report("tutor", id_, messages=[user(prompt)], reply="Well.", **more)
    await mien.api.feedback(agent_id="tutor", interaction_id="complained of", rating="down")
    await mien.drained()
    one, other = await reviewer(mien, "r1"), await reviewer(mien, "r2", agent_ids=["tutor"])
    assert await queue(one) == ["complained of", "novel", "ordinary"]
    item = (await one.review_queue(limit=1)).items[0]
    assert (item.messages, item.reply) == ([user("Hi")], "Well.")

    vote = await one.feedback(agent_id="tutor", interaction_id="complained of", rating="down")
    assert await queue(one, limit=1) == ["novel"]
    assert "complained of" in await queue(other)
    with pytest.raises(ApiError, match="someone else's"):
        await other.withdraw_feedback(vote)
    with pytest.raises(ApiError, match="rates only as reviewer"):
        await other.feedback(interaction_id="novel", rating="up", source="owner")

    for name in ("r2", "r3"):
        await mien.api.feedback(
            agent_id="tutor",
            interaction_id="complained of",
            score=2,
            user_id=name,
            source="reviewer",
        )
    await eventually(lambda: queue(mien.api), lambda ids: "complained of" not in ids)
    await mien.api.delete_agent("tutor")
    await eventually(lambda: queue(one), lambda ids: not ids)


@pytest.mark.both_modes
async def test_a_reputation_comes_from_agreement_and_weighs_later_votes(mien):
    await mien.create()
    *ids, fresh = await log_replies(mien, 9)
    careful, contrary = await reviewer(mien, "careful"), await reviewer(mien, "contrary")

    def votes(agrees, **rater):
        return [
            {"agentId": "tutor", "interactionId": id_, "rating": number % 2 == agrees, **rater}
            for number, id_ in enumerate(ids)
        ]

    await mien.api.report("tutor", "own", user_id="careful", reply="Hi")
    for unearned in ("made up", "own"):
        await careful.feedback(agent_id="tutor", interaction_id=unearned, rating="up")
    await contrary.feedback_batch(votes(False))
    await careful.feedback_batch(votes(False))
    await careful.feedback_batch(votes(True))  # a change of mind, before the users' votes
    await mien.api.feedback_batch(votes(True, userId="u1") + votes(True, userId="u2"))

    async def reputations():
        found = (await mien.api.list_reputations()).items
        return [
            (one.reviewer_id, one.reviews, one.compared, one.agreed, one.weight) for one in found
        ]

    expected = [("careful", 8, 8, 8, 1.5), ("contrary", 8, 8, 0, 0)]
    await eventually(reputations, lambda now: now == expected)
    await careful.feedback(agent_id="tutor", interaction_id=fresh, rating="up")
    await contrary.feedback(agent_id="tutor", interaction_id=fresh, rating="down")
    reward = await mien.reward(fresh)
    assert (reward.reward, reward.weight) == (1, 1.5)

    assert (await careful.get_reputation("careful")).score == 0.75
    with pytest.raises(ApiError, match="may not read reviewers' reputations"):
        await contrary.get_reputation("careful")
