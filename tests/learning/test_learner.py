"""The learner alone, on the benchmark's audiences and on seeds that it was not tuned on."""

from random import Random

import numpy as np
import pytest

from benchmarks.learning import harm
from benchmarks.learning.audiences import MIDDLE, score
from benchmarks.learning.mien_learner import MienLearner
from mien_learning.evidence.opinions import Lesson, Observation
from mien_learning.online.holdout import HarmTest
from mien_learning.online.raters import Rater


@pytest.mark.parametrize(
    ("audience", "at_least"),
    [
        ("steady", 0.5),
        ("drift", 0.4),
        ("tuned", 0.9),
        ("troll", 0.3),
        ("siblings", 0.55),
        ("regulars", 0.4),
    ],
)
def test_it_learns_each_audience(audience, at_least):
    assert score(audience, MienLearner(7), seed=7, agents=6) >= at_least


def trained(votes=400):
    mien = MienLearner(1)
    mien.create("a", "kind", MIDDLE)
    random = Random(1)
    for number in range(votes):
        draw, traits = mien.decide("a", f"u{number}")
        mien.learn("a", f"u{number}", draw, 1 if random.random() > traits["humor"] else -1, False)
    return mien, mien.agents["a"].learner


def test_one_rater_can_neither_turn_an_agent_nor_wipe_it():
    mien, learner = trained()
    for _ in range(1000):
        draw, traits = mien.decide("a", "troll")
        mien.learn("a", "troll", draw, 1 if traits["humor"] > 0.6 else -1, False)
    assert learner.beliefs(MIDDLE)["humor"].peak < 0.25
    assert learner.age.stale_before == 0


def test_withdrawing_old_votes_takes_out_just_what_is_left_of_them():
    mien, learner = trained(0)
    raters = {f"user:{n}": Rater(agent_id="a", name=f"user:{n}", generation=1) for n in range(5)}
    random, cast = Random(2), []
    for tick in range(100, 5100, 100):
        seen = {random.choice(list(raters)): Observation(random.choice([-1, 1]), 1.0, True, {}, {})}
        cast.append((mien.decide("a", "x")[0], seen, tick))
        learner.study(Lesson(cast[-1][0], {}, 0, seen, tick), raters, MIDDLE)
    assert np.abs(learner.evidence).max() > 1
    random.shuffle(cast)
    for draw, seen, tick in cast:
        learner.study(Lesson(draw, seen, tick, {}, tick), raters, MIDDLE)
    assert np.abs(learner.evidence).max() < 1e-9
    assert np.abs(learner.dissent).max() < 1e-9
    assert (learner.rated_episodes, learner.lift.users) == (0, 0)


def test_the_harm_test_counts_a_user_once():
    mien, learner = trained(0)
    for _ in range(2000):
        draw, traits = mien.decide("a", "loud")
        mien.learn("a", "loud", draw, 1 if traits == MIDDLE else -1, False)
    assert (learner.lift.users, learner.harm.has_fallen_back) == (1, False)
    assert learner.harm.evidence < 1


def test_harmless_runs_rarely_fall_back():
    runs = [harm.votes_until_fallback(seed, 20_000, 0.55, lambda _: 0) for seed in range(40)]
    assert sum(map(bool, runs)) <= 2


@pytest.mark.parametrize("harmless_votes", [0, 3000])
def test_harm_is_caught_within_4000_votes_whatever_was_gained_before(harmless_votes):
    def lift(vote):
        return 0.15 if vote < harmless_votes else -0.15

    runs = [
        harm.votes_until_fallback(seed, harmless_votes + 4000, 0.55, lift) for seed in range(40)
    ]
    assert sum(bool(vote and vote > harmless_votes) for vote in runs) >= 36


def test_the_interval_survives_constant_peeking():
    assert sum(harm.interval_ever_misses(seed, 2000, 0.6, 0.1) for seed in range(40)) <= 2


@pytest.mark.parametrize(("lift", "recovers"), [(-0.15, False), (0.05, True)])
def test_a_fallback_ends_only_when_learning_is_safe(lift, recovers):
    random, test = Random(1), HarmTest(has_fallen_back=True)
    for _ in range(8000):
        is_held_out = random.random() < 0.9
        if test.has_fallen_back:
            test.count(
                1 if random.random() < 0.6 + lift * (not is_held_out) else -1, is_held_out, 0.9
            )
    assert test.has_fallen_back != recovers
