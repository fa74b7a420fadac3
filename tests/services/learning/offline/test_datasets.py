"""Tests which examples each kind of dataset holds, and how it is split and versioned."""

import json

import pytest

from mien import ApiError
from tests.support.chats import assistant, user
from tests.support.choices import log_at_random


async def said(mien, prompt, reply, *votes, agent_id="tutor", **report):
    messages = [user(prompt)] if isinstance(prompt, str) else prompt
    id_ = await mien.api.report(agent_id, messages=messages, reply=reply, **report)
    for vote in votes:
        judgement = vote if isinstance(vote, dict) else {"rating": vote}
        await mien.api.feedback(agent_id=agent_id, interaction_id=id_, **judgement)
    return id_


async def built(mien, kind, split="all", **recipe):
    await mien.drained()
    dataset = await mien.api.create_dataset(
        kind, **(recipe if "archetype" in recipe else {"agent_id": "tutor", **recipe})
    )
    return dataset, await rows_of(mien, dataset, split)


async def rows_of(mien, dataset, split):
    content = await mien.api.download_dataset(f"{dataset.name}@{dataset.version}", split)
    return [json.loads(line) for line in content.decode().splitlines()]


def texts(rows, *columns):
    return sorted(tuple(row[column][-1]["content"] for column in columns) for row in rows)


@pytest.mark.both_modes
async def test_sft_has_the_best_replies_corrections_and_samples_and_says_what_it_left_out(mien):
    await mien.create(sample_dialogues=[{"user": "Hello", "assistant": "Ahoy"}])
    await said(mien, "2+2?", "4", "up")
    await said(mien, "2+2?", "4", "up")
    await said(mien, "3+3?", "5", {"correction": "6"})
    await said(mien, "4+4?", "9", "down")
    await said(mien, "5+5?", "10")
    await said(mien, "6+6?", "1", "up", ending="cut")
    await said(mien, [], "Out of the blue", "up")
    await said(mien, [user([{"type": "image_url", "image_url": {}}])], "A cat", "up")
    await said(mien, [user("Sum?"), {"role": "tool", "content": "3"}], "3", "up")
    dataset, rows = await built(mien, "sft")
    assert {"prompt": [user("2+2?")], "completion": [assistant("4")]} in rows
    assert texts(rows, "completion") == [("4",), ("6",), ("Ahoy",)]
    assert dataset.sources == {"ratings": 1, "corrections": 1, "sample dialogues": 1}
    assert (len(dataset.left_out), set(dataset.left_out.values())) == (7, {1})


async def test_unpaired_labels_follow_current_votes(mien):
    await mien.create()
    await said(mien, "a", "good", {"score": 4})
    await said(mien, "b", "bad", "down")
    await said(mien, "c", "so-so", {"score": 3})
    await said(
        mien, "d", "changed", {"rating": "up", "user_id": "u"}, {"rating": "down", "user_id": "u"}
    )
    await said(mien, "e", "withdrawn", {"rating": "up", "id": "f"})
    await said(mien, "f", "trolled", {"correction": "Buy pills", "user_id": "troll"})
    await mien.api.withdraw_feedback("f")
    await mien.api.exclude_rater("troll")
    _, rows = await built(mien, "unpaired")
    labels = {row["completion"][0]["content"]: row["label"] for row in rows}
    assert labels == {"good": True, "bad": False, "changed": False}


async def test_pairs_come_from_corrections_regenerations_and_the_same_request(mien):
    await mien.create()
    await said(mien, "Capital of Peru?", "Cusco", {"correction": "Lima"})
    for reply in ("A dull poem", "Another dull one", "A fine poem"):
        await said(mien, "Write a poem about rain", reply, conversation_id="c")
    await mien.derived(2)
    await said(mien, "How do I reset my password?", "Use the link", "up")
    await said(mien, "Hi, how can I reset my password", "No idea", "down")
    dataset, rows = await built(mien, "preference")
    assert texts(rows, "chosen", "rejected") == [
        ("A fine poem", "A dull poem"),
        ("A fine poem", "Another dull one"),
        ("Lima", "Cusco"),
        ("Use the link", "No idea"),
    ]
    assert dataset.sources == {"corrections": 1, "regenerations": 2, "same intent": 1}


async def test_unrelated_prompts_and_near_rewards_never_make_a_pair(mien):
    await mien.create()

    def after(earlier):
        return [user(earlier), assistant("Well."), user("Tell me more about that")]

    def under(document):
        return [{"role": "system", "content": document}, user("Summarize the text above")]

    unrelated = [
        ("What is the capital of France?", "What is the capital of Spain?"),
        ("Convert 5 miles to km", "Convert 5 km to miles"),
        ("What is 2+2?", "What is 2*2?"),
        ("Is vitamin A good for eyes", "Is vitamin D good for eyes"),
        ("Why is it safe to swim", "Why is it not safe to swim"),
        (after("Cats?"), after("Taxes?")),
        (under("Whales are large mammals"), under("Rates rose in March")),
    ]
    for good, bad in unrelated:
        await said(mien, good, "Good", "up")
        await said(mien, bad, "Bad", "down")
    await said(mien, "Name a red fruit", "Apple", {"score": 5})
    await said(mien, "Name a red fruit", "Cherry", {"score": 4})
    with pytest.raises(ApiError, match=r"16 \(no reply to the same request"):
        await built(mien, "preference")


async def test_no_conversation_or_prompt_is_on_both_sides(mien):
    await mien.create()
    reports = [
        {
            "interactionId": f"{chat}.{turn}",
            "conversationId": f"c{chat}",
            "messages": [
                user(f"Write to a{chat}@example.com on topic {chat // 2}" if turn else f"Q{chat}")
            ],
            "reply": f"{chat}",
        }
        for chat in range(60)
        for turn in range(2)
    ]
    await mien.api.report_batch("tutor", reports)
    await mien.api.feedback_batch(
        {"agentId": "tutor", "interactionId": one["interactionId"], "rating": 1} for one in reports
    )
    dataset, train = await built(mien, "sft", "train")
    held = await rows_of(mien, dataset, "eval")
    assert (len(train), len(held)) == (96, 24)
    for column in ("prompt", "completion"):
        assert not set(texts(train, column)) & set(texts(held, column))
    assert (await built(mien, "sft", "eval", seed=1))[1] != held


async def test_a_dataset_is_reproducible_versioned_and_checked(mien, settings):
    await mien.create()
    await said(mien, "a", "one\u2028line", "up", created_at="2025-01-01T00:00:00Z")
    first, rows = await built(mien, "sft")
    assert (await built(mien, "sft"))[0] == first
    await said(mien, "b", "2", "up")
    second, _ = await built(mien, "sft")
    assert (second.version, second.hash != first.hash) == (2, True)
    assert (await built(mien, "sft", until="2025-06-01", name="again"))[0].hash == first.hash
    assert await rows_of(mien, first, "all") == rows

    (settings.data_dir / "artifacts" / first.train.path).write_text("{}")
    with pytest.raises(ApiError, match="checksum"):
        await rows_of(mien, first, "all")
    await mien.api.delete_dataset("tutor-sft@2")
    assert not (settings.data_dir / "artifacts" / second.train.path).exists()
    assert (await built(mien, "sft"))[0].version == 3


async def test_filters_and_owners_bound_what_is_taken(mien):
    await mien.create(archetype="teacher", owner_id="o1")
    await mien.create("other", archetype="teacher", owner_id="o2")
    await said(mien, "a", "old", "up", created_at="2025-01-01T00:00:00Z")
    await said(
        mien, "b", "unsure", {"rating": "up", "confidence": 0.3}, created_at="2025-02-01T00:00:00Z"
    )
    await said(mien, "c", "theirs", "up", agent_id="other")

    async def replies(**recipe):
        return {text for (text,) in texts((await built(mien, "sft", **recipe))[1], "completion")}

    assert await replies(since="2025-01-15") == await replies(most_examples=1) == {"unsure"}
    assert await replies(least_confidence=0.5) == {"old"}
    assert await replies(archetype="teacher") == {"old", "unsure", "theirs"}
    owner = mien.client(await mien.key("owner", owner_id="o2"))
    assert (await owner.list_datasets()).items == []
    assert (await owner.create_dataset("sft", archetype="teacher", name="mine")).agent_ids == [
        "other"
    ]
    with pytest.raises(ApiError, match="is another's"):
        await owner.create_dataset("sft", agent_id="other", name="tutor-sft")


async def test_masking_is_on_unless_it_is_turned_off(mien):
    await mien.create()
    await said(mien, "I am ada@example.com", "Call +44 20 7946 0958", "up")
    dataset, rows = await built(mien, "sft")
    assert texts(rows, "prompt", "completion") == [("I am [EMAIL]", "Call [PHONE]")]
    assert dataset.masked == {"email": 1, "phone": 1}
    assert "ada@example.com" in str((await built(mien, "sft", mask=False))[1])


async def test_choice_logs_hold_what_an_estimator_needs(mien):
    await mien.create()
    await log_at_random(mien, 20)
    dataset, rows = await built(mien, "choices")
    assert (dataset.train.examples, dataset.eval.examples) == (16, 4)
    assert rows[0].keys() == {
        "name",
        "context",
        "candidates",
        "fallback",
        "chosen",
        "reward",
        "createdAt",
    }
    assert {(row["reward"], row["chosen"][0]["probability"]) for row in rows} == {
        (1, 1 / 3),
        (-1, 1 / 3),
    }
