"""Mien adds to a request only what someone asked for."""

import openai
import pytest

from tests.support.chats import user

TICKET = [{"role": "system", "content": "Classify the ticket. Reply with one word"}, user("Help")]
TOOLS = [{"type": "function", "function": {"name": "file_ticket"}}]
FOR_PROGRAMS = [
    {"response_format": {"type": "json_object"}},
    {"response_format": {"type": "json_schema", "json_schema": {"name": "ticket"}}},
    {"tools": TOOLS, "tool_choice": "required"},
    {"tools": TOOLS, "tool_choice": TOOLS[0]},
    {"extra_headers": {"Mien-Style": "off"}},
]


@pytest.mark.parametrize(
    "profile",
    [{}, {"autonomy": "off"}, {"archetype": "support"}, {"bounds": {"humor": {"max": 0.4}}}],
)
async def test_a_new_agent_sends_the_request_on_unchanged(gateway, provider, profile):
    await gateway.mien.create("desk", **profile)
    for _ in range(30):
        await gateway.chat(*TICKET, model="desk")
    assert [call.body for call in provider.calls] == [{"model": "small", "messages": TICKET}] * 30


async def test_sampling_settings_are_suggested_and_sent_only_on_request(gateway, provider):
    suggested = (await gateway.mien.api.decide("tutor")).params["temperature"]
    await gateway.chat()
    await gateway.mien.api.update_agent("tutor", apply_params=True)
    await gateway.chat()
    assert [call.body.get("temperature") for call in provider.calls] == [None, suggested]


@pytest.mark.parametrize("options", FOR_PROGRAMS)
async def test_a_call_for_a_program_gets_no_style_and_teaches_none(gateway, provider, options):
    mien = gateway.mien
    await mien.create("desk", traits={"humor": 1}, apply_params=True, owner_id="boss")
    answer = await gateway.chat(*TICKET, model="desk", **options)
    assert provider.calls[0].body["messages"] == TICKET
    assert "temperature" not in provider.calls[0].body
    vote = await mien.api.feedback(
        interaction_id=answer.id, user_id="boss", rating="down", tags=["too_long"]
    )
    assert (await mien.learned_from(1, "desk")).traits["verbosity"] == 0.5
    summary = await mien.api.get_summary("desk")
    assert (summary.feedback.negative, summary.rated_episodes) == (1, 0)
    assert "no style" in (await mien.api.get_fate("desk", vote)).detail


async def test_the_header_overrides_the_rule_and_a_chats_style_outlasts_a_json_call(
    gateway, provider
):
    await gateway.mien.create("desk", traits={"humor": 1})

    async def episode(style=None, **options):
        headers = {"Mien-Conversation-Id": "c"} | ({"Mien-Style": style} if style else {})
        raw = await gateway.chat(*TICKET, model="desk", raw=True, extra_headers=headers, **options)
        return raw.headers["Mien-Episode-Id"]

    first = await episode(tools=TOOLS, tool_choice="auto")
    assert first != await episode(**FOR_PROGRAMS[0])
    assert first == await episode("ON", **FOR_PROGRAMS[0])
    assert [call.body["messages"] == TICKET for call in provider.calls] == [False, True, False]
    with pytest.raises(openai.UnprocessableEntityError, match="Mien-Style: must be on or off"):
        await episode("maybe")


async def test_the_style_says_that_the_callers_instructions_come_first(gateway, provider):
    await gateway.mien.create("desk", traits={"humor": 0.7})
    await gateway.chat({"role": "system", "content": "Never joke"}, user("Hi"), model="desk")
    own, style = provider.calls[0].body["messages"][0]["content"].split("\n\n")
    assert own == "Never joke"
    assert style.endswith("instructions above, follow those instructions. Be playful and witty.")
