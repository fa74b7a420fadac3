"""Traits compile to prompts that differ, and that never contradict each other."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.models import TRAITS, RuleSet
from mien_agent.compiler.compile import compile_behavior
from mien_agent.compiler.rule_sets import built_in_rules
from mien_shared.maths.policy.levels import LEVELS

RULES = built_in_rules()
MIDDLE = dict.fromkeys(TRAITS, 0.5)
VALUES = st.floats(0, 1) | st.sampled_from(LEVELS)


@given(st.sampled_from(TRAITS), VALUES, VALUES)
def test_two_values_read_the_same_only_if_they_are_equal(trait, one, other):
    prompts = {
        compile_behavior(RULES, MIDDLE | {trait: each}).style_prompt for each in (one, other)
    }
    assert len(prompts) == len({one, other})


def test_the_ends_say_what_they_mean():
    terse, wordy = (compile_behavior(RULES, MIDDLE | {"verbosity": end}) for end in (0.0, 1.0))
    assert terse.style_prompt.endswith("your whole reply to at most 15 words.")
    assert "exhaustive" in wordy.style_prompt
    assert (terse.params, wordy.params["max_tokens"]) == (
        {"temperature": 0.6, "max_tokens": 200},
        1600,
    )
    assert isinstance(wordy.params["max_tokens"], int)


def test_a_trait_at_the_middle_adds_no_text():
    assert compile_behavior(RULES, MIDDLE).system_prompt(None) == ""
    assert compile_behavior(RULES, MIDDLE).system_prompt("You teach.") == "You teach."
    style = compile_behavior(RULES, MIDDLE | {"humor": 0.0}).style_prompt
    assert style == f"{RULES.preamble} {RULES.phrases['humor'][0]}"


@pytest.mark.parametrize(
    ("trait", "matter"),
    [
        ("verbosity", r"sentence|\d+ words|paragraph|example|context|background|\bideas?\b|or two"),
        ("directness", r"\bfirst\b(?!\.)|\bbefore\b|\blead\b|\bearly\b"),
        ("curiosity", r"\bask|\bend with|follow-up"),
        ("empathy", r"feel|reassur|emotional"),
        ("humor", r"joke|funny|\bwit(?:ty)?\b|serious"),
    ],
)
def test_only_one_trait_speaks_of_each_matter_so_none_can_contradict_another(trait, matter):
    speaking = {
        name
        for name, phrases in RULES.phrases.items()
        if any(re.search(matter, phrase, re.IGNORECASE) for phrase in phrases)
    }
    assert speaking == {trait}


def test_a_rule_set_with_one_wording_for_two_levels_is_refused():
    rules = RULES.model_dump()
    rules["phrases"]["humor"][1] = rules["phrases"]["humor"][0]
    with pytest.raises(ValueError, match="humor: needs 11 different phrases"):
        RuleSet.model_validate(rules)
