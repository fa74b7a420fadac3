"""Tests that erasing a user or an agent removes their data and nothing else."""

import json

import pytest
from aiokafka import AIOKafkaConsumer

from mien_learning.online.style.archetypes import ARCHETYPES
from mien_learning.online.style.learner import LEARNERS
from mien_shared.infra.store import fetch
from tests.support.audience import mean_served
from tests.support.chats import user
from tests.support.choices import log_at_random
from tests.support.harness import refusal
from tests.support.maintenance import SECRET_USER, SECRET_WORD, erased, lived_in, replayed
from tests.support.provider import says
from tests.support.training import THINGS, PlayedTrainer, job_once, pairs_on, rate
from tests.support.waiting import eventually


@pytest.mark.both_modes
async def test_nothing_of_an_erased_user_is_left_and_all_else_is(mien, holding):
    api = mien.api
    await mien.create()
    await api.start_experiment("tutor", variants=[{"policyVersion": 0}])
    await mien.drained()
    replies = await lived_in(api)
    theirs = {"interaction_id": replies[SECRET_USER][0], "user_id": "rita", "source": "reviewer"}
    review = await api.feedback(**theirs, rating="up", comment=f"They asked about {SECRET_WORD}")
    await api.feedback(
        interaction_id=replies["ann"][0], user_id=SECRET_USER, source="reviewer", score=5
    )
    untold = (await api.decide("tutor", user_id=SECRET_USER)).interaction_id
    await api.feedback(interaction_id=untold, rating="down", correction=SECRET_WORD)
    await mien.produce("feedback.submitted", json.dumps({"userId": SECRET_USER}).encode())
    await mien.drained()
    dataset = await api.create_dataset(kind="unpaired", agent_id="tutor")
    before = await mien.counts()
    assert len(await holding(SECRET_USER, SECRET_WORD)) > 15

    erasure = await erased(api, user_id=SECRET_USER)
    assert (erasure.state, erasure.rows["learning_datasets"]) == ("done", 1)
    assert not await holding(SECRET_USER, SECRET_WORD)
    await mien.counts(total=before["total"] - 7)
    assert (await api.get_feedback(review)).rating == "up"
    assert (await api.get_interaction("tutor", replies["ann"][0])).reply == "It is thing 1."
    (kept,) = (await api.list_datasets()).items
    examples = dataset.train.examples + dataset.eval.examples
    assert kept.train.examples + kept.eval.examples == examples - kept.left_out["erased"] > 0
    assert (await replayed(api)).differences == {}
    assert not await holding(SECRET_USER, SECRET_WORD)
    assert await api.erase(user_id=SECRET_USER) == erasure


@pytest.mark.parametrize("source", ["user", "owner"])
async def test_the_learner_ends_as_if_they_had_never_voted(mien, source):
    await mien.create()
    for _ in range(12):
        decision = await mien.api.decide("tutor", user_id=SECRET_USER)
        await mien.api.feedback(
            interaction_id=decision.interaction_id,
            user_id=SECRET_USER,
            rating="down",
            tags=["too_long"],
            source=source,
        )
    await mien.learned_from(12)
    assert await mean_served(mien, "verbosity", user_id=SECRET_USER) < 0.45
    await erased(mien.api, user_id=SECRET_USER)
    await mien.policy("tutor", lambda policy: policy.traits["verbosity"] == 0.5)
    learner = await fetch(mien.runtime.store, LEARNERS, "tutor")
    left = max(abs(epoch.evidence).max() for epoch in learner.epochs)
    assert (left, learner.rated_episodes) == (pytest.approx(0, abs=1e-6), 0)


async def test_an_erased_user_is_still_served_and_nothing_brings_them_back(mien, provider, holding):
    api = mien.api
    await mien.create()
    await api.set_provider("default", provider.url, model="small")
    provider.script = says(SECRET_WORD)
    late = await api.decide("tutor", user_id=SECRET_USER)
    await erased(api, user_id=SECRET_USER)

    chat = {"model": "tutor", "user": SECRET_USER, "messages": [user(SECRET_WORD)]}
    answer = await mien.call("POST", "/v1/chat/completions", chat)
    assert answer.json()["choices"][0]["message"]["content"] == SECRET_WORD
    await api.choose("tutor", "w", [{"id": "a", "text": SECRET_WORD}], user_id=SECRET_USER)
    await api.report(
        "tutor", interaction_id=late.interaction_id, user_id=SECRET_USER, reply=SECRET_WORD
    )
    vote = {"agentId": "tutor", "interactionId": "i", "userId": SECRET_USER, "rating": "up"}
    for path, body, key in (
        ("/api/feedback", {"rating": "up"}, answer.headers["Mien-Feedback-Token"]),
        ("/api/feedback", vote, None),
        ("/api/learning/exclusions", {"userId": SECRET_USER}, None),
        ("/api/agents/tutor/interactions", {"userId": SECRET_USER, "reply": SECRET_WORD}, None),
        ("/api/agents/tutor/preferences", {"userId": SECRET_USER, "text": SECRET_WORD}, None),
    ):
        assert "erased" in refusal(await mien.call("POST", path, body, *filter(None, [key])), 410)
    ending = {"agentId": "tutor", "conversationId": "c", "moment": "end", "messageCount": 9}
    asked = await mien.call("POST", "/api/feedback/ask", ending | {"userId": SECRET_USER})
    assert not asked.json()["ask"]
    data = vote | {"id": "f", "source": "user", "createdAt": "2025-01-01T00:00:00Z"}
    event = {"id": "1", "source": "s", "type": "mien.feedback.created.v1", "data": data}
    await mien.produce("feedback.created", json.dumps(event).encode())
    await mien.produce("feedback.submitted", json.dumps(vote).encode())
    assert (await mien.drained()).dead_letters == 0
    assert not await holding(SECRET_USER, SECRET_WORD)


@pytest.mark.both_modes
async def test_nothing_of_an_erased_agent_is_left(mien, holding, settings):
    api = mien.api
    await mien.create("doomed", archetype="guide", persona=SECRET_WORD, owner_id="o")
    await mien.create(archetype="guide")
    await log_at_random(mien, 20, "doomed")
    await lived_in(api, "doomed", rounds=2)
    await api.feedback(interaction_id=(await api.decide("tutor")).interaction_id, rating="up")
    await log_at_random(mien, 5)
    await mien.drained()
    await api.train_choice("doomed", "widgets", name="picker")
    await api.create_dataset(kind="choices", archetype="guide")
    await replayed(api, "doomed")

    def members(count):
        return eventually(
            lambda: fetch(mien.runtime.store, ARCHETYPES, "guide"),
            lambda now: now and now.agents == count,
        )

    await members(2)
    assert (await erased(api, agent_id="doomed")).retired_models == ["picker@1"]
    await mien.drained()
    await eventually(lambda: holding("doomed", SECRET_WORD), lambda found: not found)
    await members(1)
    await mien.counts(total=6)
    assert "erased" in refusal(await mien.call("POST", "/api/agents", {"id": "doomed"}), 410)
    assert not mien.runtime.failed_workers
    if settings.mode == "distributed":
        topic, brokers = f"{settings.kafka_prefix}agent.updated", list(settings.kafka_brokers)
        async with AIOKafkaConsumer(
            topic, bootstrap_servers=brokers, auto_offset_reset="earliest"
        ) as kafka:
            records = [await kafka.getone() for _ in range(3)]
        assert [one.value for one in records if one.key == b"doomed"][-1] is None


async def test_a_served_model_is_trained_again_and_retired_once_it_is_not_served(mien, settings):
    api, trainer = mien.api, PlayedTrainer(mien)
    await mien.create(training={"baseModel": "base", "newPairs": 1000, "dailyJobs": 9})
    await rate(api, pairs_on(THINGS[:10]))
    await mien.drained()
    served = await trainer.run()
    await mien.drained()
    idle = await trainer.run("kto")
    (rater, *_) = [one.user_id for one in (await api.list_feedback("tutor")).items]

    erasure = await erased(api, user_id=rater)
    assert (erasure.state, erasure.serving_models) == ("replacing models", [served.model])
    assert erasure.retired_models == [idle.model]
    again = await job_once(api, lambda job: job.dataset and job.trigger == "an erasure")
    assert (again.method, again.dataset.hash != served.dataset.hash) == ("dpo", True)
    assert (await api.get_job("tutor", served.id)).gates.samples == []

    await api.stop_experiment("tutor", served.experiment_id)
    await eventually(lambda: api.get_erasure(erasure.id), lambda now: now.state == "done")
    assert (await api.list_models()).items == []
    assert not list((settings.data_dir / "artifacts").rglob("*.safetensors"))
    assert not mien.runtime.failed_workers


async def test_transcripts_go_when_they_are_old_and_their_ratings_stay(start, holding):
    mien = await start(transcript_days=30)
    await mien.create()
    said = {
        "messages": [user(SECRET_WORD)],
        "reply": SECRET_WORD,
        "steps": [{"id": "s", "text": SECRET_WORD}],
    }
    await mien.api.report("tutor", interaction_id="old", **said)
    await mien.api.feedback(agent_id="tutor", interaction_id="old", rating="up")
    await mien.drained()
    assert await holding(SECRET_WORD) == {
        "agent_interactions",
        "feedback_turns",
        "learning_transcripts",
    }
    mien.clock.advance(days=29)
    await mien.api.report("tutor", interaction_id="new", reply="Recent")
    mien.clock.advance(days=2)
    await eventually(lambda: holding(SECRET_WORD), lambda found: not found)
    assert (await mien.api.get_interaction("tutor", "old")).redaction == "retention"
    assert (await mien.api.get_interaction("tutor", "new")).reply == "Recent"
    assert (await mien.reward("old")).reward == 1


async def test_with_no_retention_no_text_reaches_the_disk(start, provider, settings):
    mien = await start(transcript_days=0)
    await mien.create()
    await mien.api.set_provider("default", provider.url, model="small")
    provider.script = says(SECRET_WORD)
    answer = await mien.call(
        "POST", "/v1/chat/completions", {"model": "tutor", "messages": [user(SECRET_WORD)]}
    )
    await mien.api.report("tutor", reply=SECRET_WORD)
    await mien.api.feedback(interaction_id=answer.json()["id"], rating="up")
    await mien.learned_from(1)
    assert (await mien.api.get_summary("tutor")).rated_episodes == 1
    on_disk = b"".join(path.read_bytes() for path in settings.data_dir.glob("mien.db*"))
    assert (answer.json()["id"].encode() in on_disk, SECRET_WORD.encode() in on_disk) == (
        True,
        False,
    )
