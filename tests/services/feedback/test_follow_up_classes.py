"""The sentences here were written and labelled by a model. They are examples, not a measure."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.models import Signal
from mien.models.signals import DEFAULT_WEIGHTS
from mien_feedback.intake.signal_values import value_of_signal
from mien_feedback.signals.rule_classifier import classify, tags_in

PROMPT, REPLY = "What is the capital of France?", "Paris is the capital, on the Seine."

MODEL_LABELLED = {
    "satisfied": [
        "Thanks!",
        "Perfect.",
        "ok great, thank you",
        "That worked",
        "That\N{RIGHT SINGLE QUOTATION MARK}s really helpful. How big is it?",
        "👍",
    ],
    "new_topic": ["How do I bake sourdough bread?", "On another note, my cat is ill"],
    "refinement": [
        "Make it shorter",
        "Could you rephrase that?",
        "Thanks, but that's too long.",
        "I don't understand",
    ],
    "correction": [
        "That's wrong.",
        "No, I meant the old capital",
        "Thanks, but that didn't work",
        "no, it's Lyon",
        "You misunderstood me",
        "Thanks for nothing",
        "Thanks, same error",
    ],
    "repeat": [
        "what's the capital of france",
        "Again: what is the capital of France?",
        "You didn't answer",
    ],
    "unclear": [
        "What is the capital of Spain?",
        "And its population?",
        "Can you give me an example?",
        "Why?",
        "Tell me more",
        "How far is Paris from Lyon?",
        "No",
        "No thanks",
        "Thanks anyway",
        "Thanks, I give up",
        "Great, another week of waiting.",
        "It didn't work at first, but works now",
        "Thanks to my job I go there often",
        "My commute is too long.",
        "What is wrong with the Seine?",
        "My car doesn't work",
        "Great Britain has London",
        'Translate "that is wrong" into French',
        "Wie groß ist die Stadt?",
        "",
    ],
}


@pytest.mark.parametrize(
    ("label", "sentence"), [(label, one) for label, some in MODEL_LABELLED.items() for one in some]
)
def test_a_follow_up_is_classified(label, sentence):
    assert classify(PROMPT, REPLY, sentence) == label


def test_what_came_before_matters():
    assert classify(PROMPT, "Is it for a quiz?", "No, it's for a trip") == "unclear"
    assert classify("Tell me another joke", "Ha.", "Tell me another joke") == "unclear"
    assert classify("What is 2 + 3?", "5", "What is 2 * 3?") == "unclear"
    assert classify("Convert miles to feet", "", "Convert feet to miles") == "unclear"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("True or false: whales are fish.", "That's false"),
        ("A student wrote 2+2=5. Is that right?", "No, that's wrong"),
        ("What is the problem with the headset?", "It doesn't work"),
        ("What was wrong with the jeans? Take your time.", "Too long"),
        ("How are you today?", "Great!"),
        ("How are you today?", "Not great, thanks"),
    ],
)
def test_an_answer_to_the_agents_question_is_no_verdict_on_the_agent(reply, answer):
    assert (classify(PROMPT, reply, answer), tags_in(reply, answer)) == ("unclear", [])


def test_a_closing_question_leaves_room_for_a_verdict():
    assert classify(PROMPT, "Lyon. Does that help?", "That's wrong") == "correction"
    assert classify(PROMPT, "Lyon. Why do you ask?", "You're wrong") == "correction"
    assert tags_in("Why do you ask?", "Your answers are too long") == ["too_long"]


def test_only_a_wish_about_the_agents_manner_is_a_tag():
    assert tags_in(REPLY * 9, "Too long. And stop joking.") == ["too_long", "too_silly"]
    assert tags_in("Your refund takes 14 days.", "Too long.") == []
    assert tags_in("Your refund takes 14 days. " * 9, "Too long. I need the money now") == []
    assert tags_in("Try this gown.", "It's too formal, I need a dress for a beach party") == []
    assert tags_in("Try this gown.", "It's too formal") == []
    follow_up = classify(PROMPT, REPLY, "How do I delete my account?")
    assert value_of_signal(Signal(name=follow_up), DEFAULT_WEIGHTS) is None
    assert tags_in(REPLY, "Make it shorter") == []  # which may be about the user's own letter


@given(st.text(), st.text(), st.text())
def test_any_text_has_a_class(prompt, reply, follow_up):
    assert classify(prompt, reply, follow_up) in MODEL_LABELLED
