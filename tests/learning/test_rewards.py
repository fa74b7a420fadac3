import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.models import Feedback
from mien_learning.evidence import rewards


def blended(*judgements):
    tallies = {}
    for value, level, source in judgements:
        rewards.add(tallies, level, source, rewards.tally_of(value, level, source, None), +1)
    return rewards.blend(tallies)


@pytest.mark.parametrize(
    ("rating", "score", "value"),
    [("up", None, 1), (None, 1, -1), (None, 3, 0), (None, 4, 0.5), ("down", 5, -0.5), ("up", 5, 1)],
)
def test_the_value_of_one_judgement(rating, score, value):
    assert Feedback(rating=rating, score=score).value == value


def test_silence_is_not_disapproval():
    assert blended() == (0, 0)


def test_an_owner_outweighs_two_users():
    reward, weight = blended((1, "reply", "owner"), (-1, "reply", "user"), (-1, "reply", "user"))
    assert (reward, weight) == (0.2, 5)


OTHER_THAN_A_PERSON_ON_THE_REPLY = st.tuples(
    st.floats(-1, 1),
    st.sampled_from(list(rewards.LEVEL_WEIGHTS)),
    st.sampled_from(list(rewards.SOURCE_WEIGHTS)),
).filter(lambda each: each[1] != "reply" or each[2] not in rewards.PEOPLE)


@given(st.sampled_from([-1, -0.5, 0.5, 1]), st.lists(OTHER_THAN_A_PERSON_ON_THE_REPLY, max_size=30))
def test_nothing_flips_the_sign_of_a_persons_rating(value, others):
    reward, _ = blended((value, "reply", "user"), *others)
    assert 0 < reward * value <= abs(value)


def test_the_rest_shade_it():
    assert blended((1, "reply", "user"), (-1, "reply", "judge"))[0] == pytest.approx(0.4)
