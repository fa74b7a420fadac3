"""The SDK's clients retry safely, follow pages, and report errors."""

import inspect
import json

import httpx
import pytest

from mien import ApiError, AsyncClient, Client, MienError, UnreachableError, every_item
from mien.models import Feedback

UNAVAILABLE = httpx.Response(503, headers={"Retry-After": "0"}, json={"detail": "Later"})


def scripted(*outcomes):
    """Returns a client whose server gives each outcome in turn, and the bodies that it is sent."""
    remaining, bodies = list(outcomes), []

    def answer(request):
        bodies.append(json.loads(request.content or "null"))
        if isinstance(outcome := remaining.pop(0), Exception):
            raise outcome
        return outcome

    return Client("http://mien.test", "k", retries=2, transport=httpx.MockTransport(answer)), bodies


async def test_a_vote_whose_answer_was_lost_is_sent_again_and_counts_once(mien):
    lost = []

    async def lossy(request):
        response = await mien.transport.handle_async_request(request)
        if len(lost) < 2:
            lost.append(response)
            raise httpx.ReadError("reset")
        return response

    transport = httpx.MockTransport(lossy)
    async with AsyncClient(
        "http://mien.test", await mien.key("app"), transport=transport
    ) as client:
        id_ = await client.feedback(agent_id="tutor", conversation_id="c", rating=True)
    assert [response.status_code for response in lost] == [202, 202]
    assert [record.id for record in (await mien.api.list_feedback("tutor")).items] == [id_]


def test_a_batch_is_retried_with_the_same_ids():
    client, bodies = scripted(UNAVAILABLE, httpx.Response(200, json={"results": []}))
    client.feedback_batch([{"rating": "up", "id": None}, Feedback(id="mine", score=4)])
    assert bodies[0] == bodies[1]
    assert [item["id"][:3] for item in bodies[0]["items"]] == ["fb_", "min"]


def test_retries_run_out():
    client, bodies = scripted(*[UNAVAILABLE] * 3)
    with pytest.raises(ApiError, match=r"Later \(HTTP 503\)"):
        client.status()
    assert len(bodies) == 3


def test_a_refusal_is_final_and_so_is_doubt_about_a_call_that_cannot_be_repeated():
    client, bodies = scripted(httpx.Response(422, json={"detail": "score"}), httpx.ReadTimeout(""))
    with pytest.raises(ApiError) as raised:
        client.feedback(score=9)
    with pytest.raises(UnreachableError, match=r"mien\.test"):
        client.create_key("app")
    assert (raised.value.status, raised.value.detail, len(bodies)) == (422, "score", 2)


def test_pages_are_followed_and_fields_from_a_newer_server_are_ignored():
    key = {"id": "k", "role": "app", "createdAt": "2025-01-01T00:00:00Z", "createdBy": "admin"}
    pages = [{"items": [], "nextCursor": "a"}, {"items": [key | {"addedLater": 1}]}]
    client, _ = scripted(*(httpx.Response(200, json=page) for page in pages))
    assert [each.id for each in every_item(client.list_keys)] == ["k"]


def test_both_clients_have_the_same_methods():
    def methods(client):
        public = [name for name in vars(client) if not name.startswith("_")]
        return {name: inspect.signature(getattr(client, name)) for name in public}

    assert methods(Client) == methods(AsyncClient)
    assert "user_id" in methods(Client)["decide"].parameters


def test_a_missing_key_or_scheme_is_named():
    with pytest.raises(MienError, match="MIEN_KEY"):
        Client()
    with pytest.raises(MienError, match="http://"):
        Client("localhost:8100", "k")
