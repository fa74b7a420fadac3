"""Implicit signals and follow-up messages become rewards."""

import itertools
from random import Random

import pytest

from mien import ApiError
from mien.models import Signal
from mien.models.signals import DEFAULT_WEIGHTS
from mien_feedback.intake.signal_values import value_of_signal
from tests.support.chats import assistant, chat, reply_to, user
from tests.support.provider import says
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("name", "value", "worth"),
    [
        ("regenerate", None, -0.7),
        ("Copied", True, 0.6),
        ("copy", False, None),
        ("edit", 0.5, -0.2),
        ("edit", "The new text", -0.4),
        ("reaction", "👏🏽", 0.8),
        ("reaction", "👎", -0.8),
        ("reaction", "🦆", None),
        ("dwellTime", 0.3, -0.2),
        ("dwell_time", 3000, 0.2),
        ("conversation_length", 2, None),
        ("conversation_length", "11", 0.15),
        ("return_visit", None, 0.5),
        ("resolved", True, 1),
        ("escalated", None, -0.8),
        ("purchased", None, None),
    ],
)
def test_what_a_signal_is_worth(name, value, worth):
    assert value_of_signal(Signal(name=name, value=value), DEFAULT_WEIGHTS) == worth


@pytest.mark.both_modes
async def test_each_class_of_follow_up_has_its_reward_and_is_not_counted_as_a_rating(mien):
    await mien.create()
    ids = await chat(
        mien,
        *("What is a prime?", "Thanks!", "How do volcanoes form?", "Could you rephrase that?"),
        *("That's wrong. Why is lava hot?", "That's wrong. Why is lava hot?", "And ash?"),
    )
    await mien.derived(5)
    rewards = [await mien.reward(id_) for id_ in ids]
    assert [one.reward for one in rewards] == [1, 0, -0.1, -0.8, -1, 0, 0]
    assert [one.weight for one in rewards] == [0.3, 0, 0.3, 0.3, 0.3, 0, 0]
    summary = await mien.api.get_summary("tutor")
    assert (summary.feedback.total, summary.policy.feedback_count) == (0, 0)
    assert summary.derived_signals == 5
    assert "derived signal" in summary.policy.reason


async def test_weights_hold_for_signals_that_come_after_them(start):
    feedback = await start(only=["feedback", "learning"])
    early = {"agent_id": "tutor", "interaction_id": "r1", "signal": {"name": "purchased"}}
    await feedback.api.feedback(**early)
    mien = await start(only=["agent"])
    await mien.api.create_agent("tutor", signals={"weights": {"Purchased": 0.9, "copy": 0}})
    await mien.api.report_batch("tutor", [{"interactionId": f"r{n}", "reply": "A"} for n in "123"])
    await mien.api.update_agent("tutor", signals={"weights": {"purchased": 0.2}})
    await feedback.api.feedback(**early | {"interaction_id": "r2"})
    await feedback.api.feedback(**early | {"interaction_id": "r3", "signal": {"name": "copy"}})
    await eventually_rewards(feedback, {"r1": 0.9, "r2": 0.2, "r3": 0})


async def eventually_rewards(mien, expected):
    async def rewards():
        return {id_: (await mien.reward(id_)).reward for id_ in expected}

    await eventually(rewards, lambda found: found == expected)


async def test_a_signal_shades_a_rating_and_a_bad_one_is_refused(mien):
    await mien.create()
    about = {"interaction_id": (await mien.api.decide("tutor")).interaction_id, "user_id": "u1"}
    await mien.api.feedback(**about, rating="up")
    for name in ("regenerate", "escalated"):
        await mien.api.feedback(**about, signal={"name": name})
    assert (await mien.reward(about["interaction_id"])).reward == pytest.approx(0.7 - 0.3 * 0.75)
    with pytest.raises(ApiError, match="dwell_time needs a number of seconds"):
        await mien.api.feedback(**about, signal={"name": "dwell_time", "value": "long"})


async def test_replies_made_elsewhere_give_the_same_signals_in_any_order(mien):
    said = [user("Why?"), assistant("A"), user("Thanks"), assistant("B"), user("That's wrong")]
    turns = [(said[:1], "A"), (said[:3], "B"), (said[2:], "C")]
    await mien.create()
    for order in itertools.permutations(range(3)):
        for number in order:
            messages, reply = turns[number]
            await mien.api.report(
                "tutor",
                f"{order}{number}",
                conversation_id=str(order),
                messages=messages,
                reply=reply,
            )
            await mien.drained()
    found = [(one.interaction_id[-1], one.signal.name) for one in await mien.derived(12)]
    assert sorted(found) == [("0", "satisfied")] * 6 + [("1", "correction")] * 6


async def test_reports_that_are_late_or_hold_only_the_newest_message_are_enough(mien):
    await mien.create()
    first, second = [await mien.api.decide("tutor", conversation_id="c") for _ in range(2)]
    for decision, prompt in ((second, "Thanks"), (first, "Why?")):
        await mien.api.report("tutor", decision.interaction_id, messages=[user(prompt)], reply="A")
        await mien.drained()
    for id_, prompt in (("own-1", "Why?"), ("own-2", "You're wrong")):
        await mien.api.report("tutor", id_, conversation_id="d", messages=[user(prompt)], reply="A")
    assert [(one.interaction_id, one.signal.name) for one in await mien.derived(2)] == [
        (first.interaction_id, "satisfied"),
        ("own-1", "correction"),
    ]


async def test_what_is_not_a_reaction_to_the_reply_gives_no_signal(mien):
    await mien.create()
    await mien.create("deaf", signals={"follow_ups": "off"})
    opening = [user("Hello"), assistant("Hi"), user("What is a prime number?")]
    thanks = [*opening, assistant("An answer."), user("Thanks")]
    cases = {
        "another user": {"messages": thanks, "user_id": "u2"},
        "a tool's result": {"messages": [*thanks, {"role": "tool", "content": "Thanks"}]},
        "an edited prompt": {"messages": [*opening[:2], user("Thanks")]},
        "a retry after a cut": {"messages": opening, "before": {"ending": "cut"}},
        "the same on another day": {"messages": opening, "hours": 1},
        "an agent that opted out": {"messages": thanks, "agent_id": "deaf"},
    }
    for name, case in cases.items():
        asked = {
            "conversation_id": name,
            "user_id": "u1",
            "agent_id": case.get("agent_id", "tutor"),
        }
        await reply_to(mien, opening, report=case.pop("before", None), **asked)
        mien.clock.advance(hours=case.pop("hours", 0))
        await reply_to(mien, **asked | case)
    for language in ("French", "German"):
        task = [{"role": "system", "content": f"Translate to {language}"}, opening[-1]]
        await reply_to(mien, task, conversation_id="other instructions")
    await chat(mien, "Why?", "Thanks", conversation_id="a real one")
    assert [one.conversation_id for one in await mien.derived(1)] == ["a real one"]
    assert await mien.derived(0, "deaf") == []


async def test_ordinary_follow_ups_do_not_turn_an_audience_negative(mien):
    """The follow-ups are model-labelled as ordinary, so none should count as a complaint."""
    ordinary = [
        "Can you give me an example?",
        "Why is that?",
        "What about negative numbers?",
        "Is 51 a prime?",
        "How do I check whether a number is prime?",
        "Tell me more",
        "No, I haven't studied them before",
        "What is the largest prime number?",
        "Could you rephrase that?",
    ]
    await mien.create()
    random, ratings = Random(1), [True] * 220 + [False] * 148 + [None] * 432
    reports, votes = [], []
    for number, rating in enumerate(ratings):
        messages = [user("What is a prime number?"), assistant("It has two factors.")]
        later = [*messages, user(random.choice(ordinary))]
        reports += [
            {"interactionId": id_, "conversationId": number, "messages": said, "reply": reply}
            for id_, said, reply in (
                (number, messages[:1], "It has two factors."),
                (f"after-{number}", later, "Well."),
            )
        ]
        if rating is not None:
            votes.append({"agentId": "tutor", "interactionId": number, "rating": rating})
    await mien.api.feedback_batch(votes)
    for start in (0, 800):
        await mien.api.report_batch("tutor", reports[start : start + 800])
    await mien.drained()
    assert len(await mien.derived(50)) < 120
    rewards = [(await mien.api.get_reward("tutor", str(n))).reward for n in range(len(ratings))]
    assert all(reward > 0 for reward in rewards[:220])
    assert all(reward < 0 for reward in rewards[220:368])
    assert min(rewards[368:]) == -0.1
    assert sum(reward < 0 for reward in rewards) < sum(reward > 0 for reward in rewards)


async def test_a_model_classifies_follow_ups_if_asked_and_its_failure_loses_none(start, provider):
    mien = await start(llm_url=provider.url, llm_model="reader", follow_up_daily_budget=4)
    await mien.create(signals={"follow_ups": "llm"})
    await mien.create("plain")
    await chat(mien, "Why?", "Thanks", agent_id="plain")
    provider.script = says({"kind": "correction"})
    await chat(mien, "Warum?", "Das stimmt nicht")
    await mien.derived(1)
    provider.script = says("Lovely weather")
    for count in (2, 3):  # nonsense, and then over the agent's half of the budget
        await chat(mien, "Why?", "Thanks")
        signals = await mien.derived(count)
    assert [(one.signal.name, one.metadata["by"]) for one in signals] == [
        ("correction", "reader"),
        *[("satisfied", "built_in")] * 2,
    ]
    assert [call.data["followUp"] for call in provider.calls] == ["Das stimmt nicht", "Thanks"]
