"""Feedback is stored once, can be read back, and stays withdrawn once it is withdrawn."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.harness import refusal
from tests.support.waiting import eventually

VOTE = {"agentId": "tutor", "interactionId": "i1", "userId": "u1", "rating": "up"}


async def send(mien, body):
    return await mien.call("POST", "/api/feedback", body)


async def stored(mien, body):
    response = await send(mien, body)
    assert response.status_code == 202, response.text
    return await mien.api.get_feedback(response.json()["id"])


async def test_other_spellings_mean_the_same(mien):
    for rating in ("UP", "Positive", True, "true", 1, "1", "👍", "👍🏽"):
        assert (await stored(mien, VOTE | {"rating": rating})).rating == "up"
    for rating in ("down", "NEGATIVE", False, "False", 0, "0", -1, "👎"):
        assert (await stored(mien, VOTE | {"rating": rating})).rating == "down"
    record = await stored(
        mien,
        {"agent_id": "tutor", "messageId": "m", "chatId": "c", "sessionId": "c", "user_id": 7}
        | {"feedback": "down", "feedbackScore": "4", "feedbackType": "message"},
    )
    assert (record.interaction_id, record.conversation_id, record.user_id) == ("m", "c", "7")
    assert (record.rating, record.score, record.source) == ("down", 4, "user")


@pytest.mark.both_modes
async def test_whatever_is_accepted_reads_back_and_lists(mien):
    metadata = {"a.b": 1, "$set": {"$ref": "x", "$id": 2}, "\0": [None, 2**63 - 1, 1e308], "": "\0"}
    ids = ["a/b?c#d", "..", "batch", "ü 👍", "%2F", "x" * 200]
    for id_ in ids:
        sent = VOTE | {"id": id_, "metadata": metadata, "createdAt": "0001-01-01T00:00:00Z"}
        assert (await stored(mien, sent)).metadata == metadata
    await stored(mien, VOTE | {"id": "big", "comment": "é" * 260_000})

    seen, cursor = [], None
    for _ in range(4):
        page = await mien.api.list_feedback("tutor", limit=2, cursor=cursor)
        seen, cursor = seen + [record.id for record in page.items], page.next_cursor
    assert (seen[0], sorted(seen[1:]), cursor) == ("big", sorted(ids), None)
    await mien.counts(total=1, unmatched=1)


async def test_an_id_sent_again_changes_nothing_or_is_a_conflict(mien):
    first = await stored(mien, VOTE | {"id": "f", "createdAt": "2999-01-01T00:00:00Z"})
    assert datetime.now(UTC) - first.created_at < timedelta(minutes=5)
    repeats = [
        VOTE | {"id": "f", "createdAt": "2999-01-01T00:00:00Z"},
        VOTE | {"id": "f", "rating": 1, "tags": []},
        first.model_dump(mode="json"),
    ]
    for repeat in repeats:
        assert await stored(mien, repeat) == first
    for change in ({"rating": "down"}, {"source": "judge"}, {"createdAt": "2020-01-01T00:00:00Z"}):
        assert "id" in refusal(await send(mien, VOTE | {"id": "f"} | change), 409)
    assert (await mien.api.list_feedback("tutor")).items == [first]


async def test_a_withdrawn_id_stays_withdrawn(mien):
    await stored(mien, VOTE | {"id": "f", "comment": "private"})
    await mien.counts(total=1)
    await mien.api.withdraw_feedback("f")
    await mien.api.withdraw_feedback("f")
    assert (await send(mien, VOTE | {"id": "f", "comment": "private"})).status_code == 202
    refusal(await mien.call("GET", "/api/feedback/f"), 404)
    refusal(await mien.call("DELETE", "/api/feedback/never"), 404)
    assert (await mien.api.list_feedback("tutor")).items == []
    await mien.counts(total=0)
    await stored(mien, VOTE)
    await mien.counts(total=1, positive=1)


async def test_a_batch_answers_in_order_and_a_bad_item_refuses_only_itself(mien):
    items = [
        VOTE | {"id": "a"},
        VOTE | {"score": 6},
        VOTE | {"comment": "\ud800"},
        "text",
        VOTE | {"id": "a", "rating": "down"},
        VOTE | {"confidence": float("nan")},
        VOTE | {"id": "b", "rating": "down"},
    ]
    results = (await mien.call("POST", "/api/feedback/batch", {"items": items})).json()["results"]
    assert (results[0], results[-1]) == ({"id": "a"}, {"id": "b"})
    assert [each["error"]["status"] for each in results[1:-1]] == [422, 422, 422, 409, 422]
    await mien.counts(total=1, negative=1)


async def test_the_agent_comes_from_a_decisions_id_however_long(mien):
    agent_id = "a_b" * 66
    await mien.create(agent_id)
    decision = await mien.api.decide(agent_id)
    for target in ({"interactionId": decision.interaction_id}, {"episodeId": decision.episode_id}):
        assert (await stored(mien, target | {"score": 5})).agent_id == agent_id
    mixed_up = VOTE | {"interactionId": decision.interaction_id}
    assert "agentId" in refusal(await send(mien, mixed_up), 422)


async def test_the_owner_is_the_source_whichever_came_first(mien):
    early = await stored(mien, VOTE | {"userId": "boss"})
    insisted = await stored(mien, VOTE | {"userId": "boss", "source": "user", "interactionId": "2"})
    await mien.counts(total=2)
    await mien.create(owner_id="boss")
    await eventually(lambda: mien.api.get_feedback(early.id), lambda now: now.source == "owner")
    assert (await mien.api.get_feedback(insisted.id)).source == "user"
    assert (await stored(mien, VOTE | {"userId": "boss", "rating": "down"})).source == "owner"
    await mien.counts(total=2, positive=1, negative=1)
