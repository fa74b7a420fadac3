"""No right outlives its grant, and nothing of a deleted agent reaches the next one."""

import json

import pytest

from mien_cli.compose import assemble
from mien_shared.infra.store import Transaction
from tests.support.choices import log_at_random
from tests.support.harness import refusal
from tests.support.maintenance import (
    SECRET_USER,
    SECRET_WORD,
    everything_stored,
    lived_in,
    replayed,
)
from tests.support.training import WITHOUT_TRAINER
from tests.support.waiting import eventually

PLAYGROUND = "/api/agents/bot/playground/decisions"


def vote_with(mien, token):
    return mien.call("POST", "/api/feedback", {"rating": "up"}, token)


def once_refused(mien, key, path="/api/agents/bot"):
    """A key is trusted for a second after it was last looked up."""
    return eventually(lambda: mien.call("GET", path, key=key), lambda answer: not answer.is_success)


@pytest.mark.both_modes
@pytest.mark.parametrize("next_owner", ["b", "a", None])
async def test_a_reused_id_starts_from_nothing(start, settings, next_owner):
    mien = await start(WITHOUT_TRAINER)
    api = mien.api
    await mien.create("bot", owner_id="a", persona=SECRET_WORD)
    await mien.create("other")
    await api.feedback(agent_id="other", interaction_id="i", rating="up")
    await log_at_random(mien, 20, "bot")
    await lived_in(api, "bot", rounds=2)
    scoped, old = await mien.key("app", agent_ids=["bot"]), await api.decide("bot")
    await mien.drained()
    await api.create_dataset(kind="unpaired", agent_id="bot")
    await api.train_choice("bot", "widgets", name="picker")
    last = (await api.get_agent("bot")).behavior_policy.version

    await api.delete_agent("bot")
    late = {"agentId": "bot", "interactionId": "i", "comment": SECRET_WORD}
    assert "deleted" in refusal(await mien.call("POST", "/api/feedback", late), 410)
    assert (await api.list_feedback("bot")).items
    policy = await mien.create("bot", owner_id=next_owner)

    assert (policy.version > last, policy.feedback_count) == (True, 0)
    assert (await mien.call("GET", "/api/agents/bot", key=scoped)).status_code == 401
    assert "deleted" in refusal(await vote_with(mien, old.feedback_token), 401)
    for path, body in (
        ("/api/feedback", {"comment": SECRET_WORD}),
        ("/api/agents/bot/interactions", {"reply": SECRET_WORD}),
    ):
        refusal(await mien.call("POST", path, body | {"interactionId": old.interaction_id}), 410)
    await mien.drained()
    async with assemble(settings) as whole:
        stored = json.dumps(await everything_stored(whole.runtime.store, whole.collections))
    assert [
        word for word in (SECRET_WORD, SECRET_USER, "thing 1", "picker") if word in stored
    ] == []
    assert not [path for path in (settings.data_dir / "artifacts").rglob("*") if path.is_file()]
    await mien.counts("other", total=1)

    new = await api.decide("bot", user_id="ann")
    assert (await vote_with(mien, new.feedback_token)).status_code == 202
    await mien.counts("bot", total=1)
    assert (await replayed(api, check_only=True)).differences == {}


async def test_an_id_is_not_reused_until_every_service_has_let_go_of_it(start, monkeypatch):
    monkeypatch.setattr("mien_agent.profiles.id_reuse._SECONDS_TO_WAIT", 0)
    mien = await start(["agent", "feedback"])
    await mien.api.create_agent("bot")
    await mien.api.delete_agent("bot")
    assert "learning" in refusal(await mien.call("POST", "/api/agents", {"id": "bot"}), 503)
    key = {"role": "app", "agentIds": ["bot"]}
    assert "was deleted" in refusal(await mien.call("POST", "/api/keys", key), 409)
    await start(["learning"])
    await eventually(
        lambda: mien.call("POST", "/api/agents", {"id": "bot"}), lambda answer: answer.is_success
    )


@pytest.mark.parametrize("how", ["transfer", "edit"])
async def test_a_new_owner_ends_the_last_ones_tokens_and_scoped_keys(mien, how):
    await mien.create("bot", owner_id="a")
    await mien.create("other")
    owner = await mien.key("owner", owner_id="a")
    only = await mien.key("app", agent_ids=["bot"])
    both = await mien.key("reviewer", reviewer_id="r", agent_ids=["bot", "other"])
    tokens = [
        (await mien.call("POST", PLAYGROUND, key=owner)).json()["feedbackToken"],
        (await mien.api.decide("bot", user_id="a")).feedback_token,
        (await mien.client(only).decide("bot", user_id="u")).feedback_token,
    ]
    assert [(await vote_with(mien, token)).status_code for token in tokens] == [202] * 3

    if how == "transfer":
        await mien.api.transfer_agent("bot", "b")
    else:
        await mien.api.update_agent("bot", owner_id="b")
    for token in tokens:
        assert "transferred" in refusal(await vote_with(mien, token), 401)
    assert "transferred" in refusal(await once_refused(mien, only), 401)
    assert (await mien.client(both).get_identity()).agent_ids == ["other"]
    assert (await vote_with(mien, (await mien.api.decide("bot")).feedback_token)).status_code == 202

    await mien.api.transfer_agent("bot", "a")
    assert (await mien.client(owner).get_agent("bot")).owner_id == "a"
    assert (await vote_with(mien, tokens[0])).status_code == 401


async def test_a_former_owner_is_refused_by_services_that_have_not_heard(start, monkeypatch):
    mien = await start(WITHOUT_TRAINER)
    await mien.create("bot", owner_id="a")
    owner = await mien.key("owner", owner_id="a")
    await mien.drained()
    monkeypatch.setattr(Transaction, "emit", lambda *_: None)  # as if Kafka were down
    await mien.api.transfer_agent("bot", "b")
    for method, path, body in (
        ("GET", "/api/feedback?agentId=bot", None),
        ("GET", "/api/learning/agents/bot", None),
        ("POST", "/api/learning/agents/bot/rollback", {"version": 0}),
        ("POST", "/api/feedback", {"agentId": "bot", "interactionId": "i", "rating": "up"}),
    ):
        refusal(await mien.call(method, path, body, owner), 404)
    assert (await mien.client(owner).list_summaries()).items == []


async def test_revoking_a_key_ends_the_tokens_that_it_asked_for(mien):
    await mien.create("bot", owner_id="a")
    owner, app = await mien.api.create_key("owner", owner_id="a"), await mien.api.create_key("app")
    tokens = {
        owner.id: (await mien.call("POST", PLAYGROUND, key=owner.key)).json()["feedbackToken"],
        app.id: (await mien.client(app.key).decide("bot")).feedback_token,
    }
    for key_id, token in tokens.items():
        assert (await vote_with(mien, token)).status_code == 202
        await mien.api.revoke_key(key_id)
        assert "revoked" in refusal(await vote_with(mien, token), 401)
