"""An id that fails its checksum is refused, and a sound one always works."""

import itertools
import json

from pydantic import SecretStr

from tests.support.harness import ADMIN_KEY, refusal
from tests.support.waiting import eventually


def damaged_forms(id_):
    changed = [id_[:at] + ("1" if id_[at] == "0" else "0") + id_[at + 1 :] for at in (10, 30, 40)]
    return [
        id_[:-1],
        id_[:-3],
        id_[:-6],
        id_[:36],
        id_[:20],
        id_.upper(),
        f"{id_} ",
        f"{id_}x",
        *changed,
    ]


async def test_a_damaged_id_is_refused_on_every_route_and_with_any_key(mien):
    await mien.create("tutor", owner_id="a")
    await mien.create("tutor2", owner_id="b")
    decision = await mien.api.decide("tutor2")
    keys = [ADMIN_KEY, await mien.key("app"), await mien.key("app", agent_ids=["tutor2"])]
    raters = [*keys, await mien.key("owner", owner_id="a"), decision.feedback_token]
    for field, id_ in {
        "interactionId": decision.interaction_id,
        "episodeId": decision.episode_id,
    }.items():
        for damaged, key in itertools.product(damaged_forms(id_), raters):
            answer = await mien.call("POST", "/api/feedback", {field: damaged, "comment": "x"}, key)
            assert refusal(answer, 422).startswith(f"{field}: this id is damaged")

    cut = {"interactionId": decision.interaction_id[:-1]}
    choice = cut | {"candidates": [{"id": "a"}]}
    for path, body in (
        ("/api/feedback/ask", cut | {"conversationId": "c"}),
        ("/api/agents/tutor/interactions", cut | {"reply": "x"}),
        ("/api/agents/tutor/choices/w", choice),
    ):
        assert "damaged" in refusal(await mien.call("POST", path, body), 422)
    for path, item in (
        ("/api/feedback/batch", cut | {"rating": "up"}),
        ("/api/agents/tutor/interactions/batch", cut | {"reply": "x"}),
        ("/api/agents/tutor/choices/w/batch", choice | {"chosen": [{"id": "a", "probability": 1}]}),
    ):
        (result,) = (await mien.call("POST", path, {"items": [item]})).json()["results"]
        assert "damaged" in result["error"]["detail"]
    await mien.produce("feedback.submitted", json.dumps(cut | {"rating": "up"}).encode())
    await eventually(mien.api.list_dead_letters, lambda page: page.items)
    await mien.drained()
    summaries = (await mien.api.list_summaries()).items
    assert [(one.agent_id, one.feedback.total) for one in summaries] == [
        ("tutor", 0),
        ("tutor2", 0),
    ]


async def test_an_id_outlives_the_signing_key(start):
    first = await start()
    await first.create()
    decision = await first.api.decide("tutor")
    second = await start(["feedback"], signing_key=SecretStr("another"))
    await second.api.feedback(interaction_id=decision.interaction_id, rating="up")
    await first.counts(total=1, unmatched=0)
