"""Requests reach the right provider, and no provider key is shown or stored in the clear."""

import openai
import pytest
from pydantic import SecretStr

from mien import ApiError
from mien_agent.providers.directory import PROVIDERS
from mien_shared.infra.auth.signing import Signer
from mien_shared.infra.store import fetch
from tests.services.agent.gateway.conftest import PROVIDER_KEY
from tests.support.chats import user


async def test_an_agent_is_routed_by_the_traits_being_served(gateway, provider, spare):
    wordy = {"when": {"verbosity": {"min": 0.7}}, "provider": "spare", "model": "wordy"}
    await gateway.mien.api.update_agent("tutor", autonomy="off", routing={"by_traits": [wordy]})
    await gateway.chat()
    await gateway.mien.api.update_agent("tutor", traits={"verbosity": 0.9})
    await gateway.chat()
    assert [call.body["model"] for call in provider.calls + spare.calls] == ["small", "wordy"]


async def test_a_provider_that_is_not_set_up_is_named_or_passed_over(gateway, spare):
    api = gateway.mien.api
    await api.set_provider("default", spare.url, model="small", key="a-stored-secret")
    stored = await fetch(gateway.mien.runtime.store, PROVIDERS, "default")
    stored.locked_key = Signer("another signing key").encrypt("a-stored-secret")
    await gateway.mien.runtime.writer("test").run(lambda work: work.replace(PROVIDERS, stored))
    await api.update_agent("tutor", routing={"fallback": {"provider": "spare"}})
    await gateway.chat()
    assert len(spare.calls) == 1
    await api.update_agent("tutor", routing={"fallback": None})
    with pytest.raises(openai.InternalServerError, match="PUT /api/providers/default"):
        await gateway.chat()


async def test_a_key_is_neither_shown_nor_stored_as_it_is(gateway, provider, settings):
    api, secret = gateway.mien.api, "sk-a-stored-secret"
    shown = [await api.set_provider("own", provider.url, key=secret, model="m")]
    shown += (await api.list_providers()).items
    assert [(one.id, one.has_key) for one in shown] == [("own", 1), ("default", 1), ("own", 1)]
    assert secret not in str(shown)
    assert PROVIDER_KEY not in str(shown)
    assert not any(secret.encode() in file.read_bytes() for file in settings.data_dir.iterdir())
    creator = gateway.mien.client(await gateway.mien.key("app", can_create=True))
    assert {one.url for one in (await creator.list_providers()).items} == {None}

    await api.update_agent("tutor", routing={"provider": "own"})
    await gateway.chat()
    await api.set_provider("own", provider.url, model="m")
    await gateway.chat()
    keys = [call.headers.get("authorization") for call in provider.calls]
    assert keys == [f"Bearer {secret}", None]


async def test_a_key_stored_under_another_signing_key_is_explained(mien, start, provider):
    await mien.create()
    await mien.api.set_provider("default", provider.url, key="sk-a-stored-secret", model="m")
    later = await start(only=["agent"], signing_key=SecretStr("another"))
    body = {"model": "tutor", "messages": [user("Hi")]}
    answer = await later.call("POST", "/v1/chat/completions", body)
    assert "another MIEN_SIGNING_KEY" in answer.json()["error"]["message"]


@pytest.mark.parametrize(
    "url", ["localhost:11434", "file:///etc/hosts", "https://me:pw@example.com/v1", "http://a/?k=1"]
)
async def test_a_url_is_plain_http(mien, url):
    with pytest.raises(ApiError, match="url: must"):
        await mien.api.set_provider("p", url)


async def test_an_owner_cannot_spend_the_platforms_money(mien):
    await mien.create(owner_id="o1")
    owner = mien.client(await mien.key("owner", owner_id="o1"))
    for change in ({"routing": {"model": "dearest"}}, {"judge": {"daily_budget": 10**6}}):
        with pytest.raises(ApiError, match="only an admin or a creating app"):
            await owner.update_agent("tutor", **change)
    changed = await owner.update_agent("tutor", limit_length=True, judge={"sample_rate": 0})
    assert (changed.limit_length, changed.judge.sample_rate) == (True, 0)
