"""Bounds on what one request or one rater can cost. `benchmarks.refusals` measures the cost."""

import asyncio
import json
from datetime import timedelta
from random import Random

import httpx
import pytest
from pydantic import ValidationError

from mien import Client
from mien.models import Report
from mien_cli.importing.records import Records
from mien_cli.importing.sender import Sender
from mien_learning.insights.alerts.sentiment import drop_in
from mien_learning.online.activity.time_series import TIME_SERIES
from mien_shared.infra.store import fetch
from mien_shared.validation import parse_json
from tests.support.chats import user
from tests.support.harness import ADMIN_KEY, refusal
from tests.support.maintenance import replayed
from tests.support.served import served


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/v1/chat/completions", "messages"),
        ("/api/agents/tutor/interactions", "messages"),
        ("/api/feedback/batch", "items"),
        ("/api/agents", "lockedTraits"),
    ],
)
async def test_a_body_of_too_many_values_is_refused_unparsed(mien, monkeypatch, path, field):
    await mien.create()
    monkeypatch.setattr("mien_shared.validation.JSON_DECODER", None)
    for value in (b"0", b"[]", b'""', b'{"a":"\\""}'):
        body = b'{"%s":[%s]}' % (field.encode(), b",".join([value] * 300_000))
        answer = await mien.call("POST", path, body)
        assert (answer.status_code, "300,000 JSON values" in answer.text) == (422, True)


def test_commas_and_brackets_in_text_are_not_values():
    document = {"text": '[,{\\"' * 200_000, "more": ["\\", ","] * 1000}
    assert parse_json(json.dumps(document).encode()) == document


async def test_a_long_list_is_refused_and_only_its_first_error_is_sought(mien):
    await mien.create()
    chat = {"model": "tutor", "messages": [user("Hi")] * 10_001}
    assert "10000 items" in (await mien.call("POST", "/v1/chat/completions", chat)).text
    report = "/api/agents/tutor/interactions"
    long = {"reply": "x", "metadata": {"list": [0] * 10_001}}
    assert "metadata.list: over 10,000" in refusal(await mien.call("POST", report, long), 422)
    with pytest.raises(ValidationError) as raised:
        Report.model_validate(dict.fromkeys(("messages", "steps", "items"), (0,) * 10_000))
    assert raised.value.error_count() == 3


async def test_an_import_keeps_each_batch_within_the_values_allowed():
    sizes = []

    def answer(request):
        items = parse_json(request.content)["items"]
        sizes.append(len(items))
        return httpx.Response(200, json={"results": [{"id": "i"}] * len(items)})

    sender = Sender(Client("http://mien.test", "key", transport=httpx.MockTransport(answer)), None)
    sender._agent_errors["tutor"] = None
    for line in range(100):
        report = Report(reply="x", metadata={"numbers": [0] * 9000})
        sender.add(
            [
                Records(
                    line=line, agent_id="tutor", report=report, feedback=None, is_translated=False
                )
            ]
        )
    sender.flush()
    assert (sum(sizes), len(sizes)) == (100, 4)


async def test_a_token_sends_and_stores_little(mien):
    await mien.create()
    decision = await mien.api.decide("tutor", user_id="u", conversation_id="c")

    async def send(token=decision.feedback_token, id_=decision.interaction_id, **fields):
        return await mien.call("POST", "/api/feedback", {"interactionId": id_, **fields}, token)

    assert "64 KiB" in refusal(await send(comment="x" * 66_000), 413)
    assert (await send(ADMIN_KEY, comment="x" * 66_000)).status_code == 202
    stored = [await send(comment="x" * 60_000, id=f"long{n}") for n in (1, 2, 3, 1)]
    assert [answer.status_code for answer in stored] == [202, 202, 409, 202]
    await mien.call("DELETE", "/api/feedback/long1", key=decision.feedback_token)
    later = await mien.api.decide("tutor", user_id="u", conversation_id="c")
    assert "128 KiB" in refusal(await send(later.feedback_token, comment="x" * 60_000), 409)

    votes = [await send(id_=later.interaction_id, rating="up") for _ in range(101)]
    assert [answer.status_code for answer in votes] == [202] * 100 + [409]


@pytest.mark.parametrize(
    "made_up", [{"stepId": "{}"}, {"itemId": "{}"}, {"signal": {"name": "{}"}}]
)
async def test_one_raters_votes_on_one_reply_count_a_few_times_and_raise_no_alert(mien, made_up):
    await mien.create()
    earlier = {"agentId": "tutor", "rating": "up", "createdAt": mien.clock() - timedelta(days=2)}
    await mien.api.feedback_batch(earlier | {"interactionId": f"r{n}"} for n in range(100))
    decision = await mien.api.decide("tutor")
    visitor, ids = mien.client(decision.feedback_token), []
    for n in range(99):
        vote = json.loads(json.dumps(made_up).replace("{}", f"x{n}"))
        vote |= {"interactionId": decision.interaction_id, "rating": "down"}
        ids.append(
            (await mien.call("POST", "/api/feedback", vote, decision.feedback_token)).json()["id"]
        )
    await visitor.feedback(interaction_id=decision.interaction_id, rating="down")
    await mien.learned_from(200)

    assert (await mien.counts())["negative"] == 5
    assert sum(one.negative for one in (await mien.api.get_overview("hour")).moments) == 5
    assert (await mien.api.list_days("tutor")).items[0].feedback.negative == 5
    assert sum(part.count for part in (await mien.reward(decision.interaction_id)).parts) == 5
    assert drop_in(await fetch(mien.runtime.store, TIME_SERIES, "tutor"), mien.clock()) is None
    assert (await replayed(mien.api, check_only=True)).differences == {}

    Random(0).shuffle(ids)
    for id_ in ids[2:]:
        await mien.api.withdraw_feedback(id_)
    await mien.drained()
    assert (await mien.counts())["negative"] == 3


async def test_endless_headers_are_refused(mien):
    async with served(mien):
        reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(mien.url).port)
        writer.write(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 262_144)
        assert b" 400 " in await asyncio.wait_for(reader.readline(), 60)
        writer.close()
