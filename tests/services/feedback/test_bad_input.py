"""Invalid feedback is refused with the name of its field, and nothing is stored."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mien.models import Feedback, NewAgent, NewKey, Report
from mien_shared.problems import Problem
from mien_shared.validation import parse_json, validated
from tests.support.harness import refusal

VOTE = {"agentId": "tutor", "interactionId": "i1", "rating": "up"}


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def raw(field):
    return json.dumps(VOTE)[:-1].encode() + b", " + field + b"}"


REFUSED = [
    (VOTE | {"score": 0}, 422, "score"),
    (VOTE | {"score": 6}, 422, "score"),
    (VOTE | {"score": True}, 422, "score"),
    (VOTE | {"score": float("nan")}, 422, "score"),
    (VOTE | {"rating": 4}, 422, "`score`"),
    (VOTE | {"rating": "meh"}, 422, "rating"),
    (VOTE | {"feedback": "down"}, 422, "rating and feedback"),
    (VOTE | {"confidence": 1.5}, 422, "confidence"),
    (VOTE | {"ratting": "up"}, 422, "ratting"),
    (VOTE | {"signal": {"name": "x", "valeu": 1}}, 422, "signal.valeu"),
    (VOTE | {"source": "bot"}, 422, "source"),
    (VOTE | {"feedbackType": "step"}, 422, "stepId"),
    (VOTE | {"agentId": "a b"}, 422, "agentId"),
    (VOTE | {"userId": ""}, 422, "userId"),
    (VOTE | {"id": "a\nb"}, 422, "id"),
    (VOTE | {"id": "x" * 201}, 422, "id"),
    (VOTE | {"createdAt": "2025"}, 422, "createdAt"),
    (VOTE | {"createdAt": "yesterday"}, 422, "createdAt"),
    (VOTE | {"createdAt": "0001-01-01T00:00:00+10:00"}, 422, "createdAt"),
    (VOTE | {"comment": "\ud83d"}, 422, "comment"),
    (VOTE | {"metadata": {"\udc00": 1}}, 422, "metadata"),
    (VOTE | {"metadata": {"n": [2**63]}}, 422, "metadata.n.0"),
    (VOTE | {"metadata": nested(32)}, 422, "32 levels"),
    (VOTE | {"comment": "x" * 530_000}, 413, "512 KiB"),
    (VOTE | {"comment": "x" * 9_000_000}, 413, "8 MiB"),
    ({"agentId": "tutor", "rating": "up"}, 422, "interactionId"),
    ({"agentId": "tutor", "conversationId": "c", "stepId": "s", "score": 1}, 422, "interactionId"),
    ({"agentId": "tutor", "interactionId": "i1", "comment": " "}, 422, "rating"),
    ({"interactionId": "i1", "rating": "up"}, 422, "agentId"),
    (raw(b'"metadata": {"n": ' + b"9" * 5000 + b"}"), 422, "metadata.n"),
    (raw(b'"metadata": {"n": 1e999}'), 422, "metadata.n"),
    (raw(b'"comment": "\xff"'), 422, "UTF-8"),
    (b"[" * 100_000, 422, "32 levels"),
    (b'{"rating": ', 422, "not JSON"),
    (b"[]", 422, "object"),
]


async def test_bad_feedback_is_refused_by_name_and_nothing_is_stored(mien):
    for body, status, named in REFUSED:
        assert named in refusal(await mien.call("POST", "/api/feedback", body), status)
    assert (await mien.api.list_feedback("tutor")).items == []
    await mien.api.feedback(agent_id="tutor", interaction_id="i", score=3, metadata=nested(31))
    await mien.counts(total=1)


async def test_bad_batches_and_queries_are_refused_by_name(mien):
    for body, status in (({"items": [VOTE] * 1001}, 413), ({"items": 1}, 422), ([VOTE], 422)):
        assert "items" in refusal(await mien.call("POST", "/api/feedback/batch", body), status)
    queries = {"": "agentId", "limit=1001": "limit", "cursor=!": "cursor", "agnet=x": "agnet"}
    for query, named in queries.items():
        path = f"/api/feedback?{'agentId=a&' if query else ''}{query}"
        assert named in refusal(await mien.call("GET", path), 422)
    assert (await mien.call("GET", "/api/feedback?agent_id=a")).status_code == 200
    assert "/docs" in refusal(await mien.call("GET", "/api/nothing"), 404)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
SOUND = {Feedback: VOTE, NewAgent: {}, Report: {}, NewKey: {"role": "app"}}


@settings(max_examples=600, suppress_health_check=[HealthCheck.too_slow])
@given(st.sampled_from(list(SOUND)), st.data())
def test_any_value_in_any_field_is_refused_cleanly_or_survives_storage(model, data):
    field = data.draw(st.sampled_from([each.alias for each in model.model_fields.values()]))
    body = json.dumps(SOUND[model] | {field: data.draw(ANY_JSON)}).encode()
    try:
        record = validated(model, parse_json(body))
    except Problem as problem:
        refused = problem
    else:
        assert model.model_validate_json(record.model_dump_json()) == record
        return
    assert json.loads(refused.details.model_dump_json())["status"] == 422
