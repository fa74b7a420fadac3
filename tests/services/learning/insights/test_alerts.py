"""Tests when alerts are raised, who sees them, and how the webhook delivers them."""

import json
from datetime import timedelta
from random import Random

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from mien import ApiError
from mien_learning.insights.alerts.sentiment import decline_in, drop_in
from mien_learning.insights.alerts.webhook import WEBHOOKS
from mien_learning.online.activity.time_series import Bucket, TimeSeries
from mien_shared.infra.clock import system_clock
from mien_shared.infra.store import fetch
from tests.support.harness import refusal
from tests.support.provider import Provider, answers
from tests.support.training import THINGS, WITHOUT_TRAINER, PlayedTrainer, job_once, pairs_on, rate
from tests.support.waiting import eventually


@pytest.fixture
async def mien(start):
    mien = await start(WITHOUT_TRAINER)
    await mien.create(owner_id="o1")
    return mien


async def alerts(mien, count=1):
    return (await eventually(mien.api.list_alerts, lambda page: len(page.items) >= count)).items


async def rated(mien, ups, downs, **ago):
    vote = {"agentId": "tutor", "conversationId": "c", "createdAt": mien.clock() - timedelta(**ago)}
    await mien.api.feedback_batch(vote | {"rating": each} for each in [1] * ups + [0] * downs)
    await mien.drained()
    mien.clock.advance(seconds=31)


async def test_a_drop_in_sentiment_is_told_once(mien):
    await rated(mien, 90, 10, days=2)
    await rated(mien, 10, 20)
    (alert,) = await alerts(mien)
    assert (alert.kind, alert.agent_id) == ("sentiment_drop", "tutor")
    assert alert.summary.startswith("33% of the last hour's 30 ratings are positive, against 90%")
    await rated(mien, 0, 30)
    await mien.api.rollback("tutor", 1)
    assert [one.kind for one in await alerts(mien, 2)] == ["rollback", "sentiment_drop"]


async def test_a_slow_decline(mien):
    for days in range(10):
        await rated(mien, 20 + days, 20 - days, days=days)
    assert [one.kind for one in await alerts(mien)] == ["declining_trend"]


def test_steady_ratings_seldom_raise_either():
    random, alarms, start = Random(0), 0, system_clock()
    for _ in range(10):
        time_series, has_alarmed = TimeSeries(agent_id="a"), False
        for hour in range(24 * 20):
            now, ups = start + timedelta(hours=hour), sum(random.random() < 0.7 for _ in range(25))
            time_series.add({now: Bucket(ups, 25 - ups)}, now)
            has_alarmed |= bool(
                drop_in(time_series, now) or (hour % 12 == 0 and decline_in(time_series, now))
            )
        alarms += has_alarmed
        assert len(time_series.model_dump_json()) < 3000
    assert alarms <= 1


async def test_a_canary_that_is_rolled_back_and_a_job_that_fails(mien):
    await mien.api.start_canary("tutor", {"policyVersion": 0}, id="c")
    await mien.api.stop_experiment("tutor", "c")
    await rate(mien.api, pairs_on(THINGS[:3]))
    await mien.drained()
    await mien.api.train("tutor", "dpo")
    job = await job_once(mien.api, lambda job: job.state == "queued")
    await PlayedTrainer(mien).report(job, state="failed", reason="No room")
    failed, rolled_back = await alerts(mien, 2)
    assert (failed.kind, failed.summary) == ("job_failed", f"The dpo job {job.id} failed: No room")
    assert (rolled_back.kind, "Rolled back c" in rolled_back.summary) == ("rollback", True)


@pytest.mark.both_modes
async def test_metrics_count_them_until_they_are_acknowledged(mien):
    async def unseen():
        text = (await mien.call("GET", "/metrics")).text
        return next(line[-3:] for line in text.splitlines() if 'kind="rollback"' in line)

    await mien.api.rollback("tutor", 1)
    (alert,) = await alerts(mien)
    assert await unseen() == "1.0"
    await mien.api.acknowledge_alert(alert.id)
    assert (await unseen(), (await mien.api.list_alerts(open=True)).items) == ("0.0", [])
    refusal(await mien.call("GET", "/metrics", key=None), 401)
    refusal(await mien.call("GET", "/metrics", key=await mien.key("owner", owner_id="o1")), 403)


async def test_an_owner_sees_only_those_of_agents_that_are_still_theirs(mien):
    own, other = [mien.client(await mien.key("owner", owner_id=id_)) for id_ in ("o1", "o2")]
    await mien.api.rollback("tutor", 1)
    (alert,) = (await own.list_alerts()).items
    assert (await other.list_alerts()).items == []
    await mien.api.update_agent("tutor", owner_id="o2")
    await mien.drained()
    assert (await own.list_alerts()).items == []
    with pytest.raises(ApiError, match="no alert"):
        await own.acknowledge_alert(alert.id)


async def test_the_webhook_is_signed_and_tried_until_it_gets_through(mien):
    async with Provider() as receiver:
        receiver.script = answers(307, {}, location=f"{receiver.url}/chat/completions")
        hook = await mien.api.set_webhook(f"{receiver.url}/chat/completions")
        await mien.api.rollback("tutor", 1)
        failed = await eventually(mien.api.get_webhook, lambda now: now.last_tried_at)
        assert (failed.last_failure, len(receiver.calls)) == ("It answered 307", 1)

        receiver.script = answers(200, {})
        mien.clock.advance(seconds=5)
        await eventually(mien.api.get_webhook, lambda now: not now.last_failure)
        first, second = receiver.calls
        (alert,) = await alerts(mien)
        assert first.headers["webhook-id"] == second.headers["webhook-id"] == alert.id
        event = Webhook(hook.secret).verify(json.dumps(second.body), second.headers)
        assert (event["type"], event["data"]) == ("alert.rollback", alert.model_dump(mode="json"))
        with pytest.raises(WebhookVerificationError):
            Webhook(hook.secret).verify(json.dumps(second.body | {"type": "x"}), second.headers)

        assert (await mien.api.try_webhook()).last_failure is None
        stored = (await fetch(mien.runtime.store, WEBHOOKS, "alerts")).model_dump_json()
        shown = (await mien.call("GET", "/api/learning/webhook")).text
        assert not any(secret in stored + shown for secret in (hook.secret, "completions"))
    assert (await mien.api.try_webhook()).last_failure == "It can't be reached"
    with pytest.raises(ApiError, match="url: must be a URL"):
        await mien.api.set_webhook("hooks")
