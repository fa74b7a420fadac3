"""Traits are sampled with the probabilities that are logged for them."""

import itertools
from collections import Counter
from random import Random

import numpy as np
import pytest

from mien.models import Bounds, Draw
from mien_shared.events.states import AgentState
from mien_shared.infra.clock import system_clock
from mien_shared.maths.policy.draws import TraitDistribution
from mien_shared.maths.policy.levels import LEVELS
from mien_shared.maths.policy.policy import Arm
from mien_shared.maths.policy.serving import ServedArm
from mien_shared.maths.policy.thompson import Belief, chances


def belief(variance):
    return Belief(
        slope=0.4,
        curvature=-2,
        slope_variance=variance,
        covariance=variance / 4,
        curvature_variance=variance,
    )


def test_the_closed_form_agrees_with_sampling_the_posterior():
    spread = np.array([[0.2, 0.05], [0.05, 0.2]])
    drawn = np.random.default_rng(1).multivariate_normal([0.4, -2], spread, 40_000)
    x = np.array(LEVELS) - 0.5
    winners = (drawn @ np.array([x, x * x])).argmax(axis=1)
    sampled = np.bincount(winners, minlength=len(LEVELS)) / len(winners)
    assert chances(belief(0.2), LEVELS, 1.0) == pytest.approx(sampled, abs=0.01)


@pytest.mark.parametrize("variance", [0.1, 1e-6])
def test_the_logged_probability_is_the_true_one_and_epsilon_is_a_floor(variance):
    best, random = {"humor": 0.6, "empathy": 0.55}, Random(1)
    bounds, beliefs = (
        {"humor": Bounds(), "empathy": Bounds(max=0.55)},
        dict.fromkeys(best, belief(variance)),
    )
    distribution = TraitDistribution(best, bounds, beliefs, dict.fromkeys(best, 1), epsilon=0.1)
    seen = Counter(tuple(distribution.sample(random).values()) for _ in range(20_000))

    def probability(values):
        return distribution.probability(dict(zip(best, values, strict=True)))

    for values, count in seen.items():
        assert probability(values) == pytest.approx(count / 20_000, abs=0.01)
    everything = itertools.product(LEVELS, [*LEVELS[:5], 0.5, 0.55])
    assert sum(map(probability, everything)) == pytest.approx(1)
    assert probability(best.values()) <= 0.9 + 1e-9
    assert max(empathy for _, empathy in seen) == 0.55


def test_switching_exploring_off_ends_an_explored_episode_before_learning_hears_of_it():
    now = system_clock()
    agent = AgentState(id="tutor", created_at=now, updated_at=now)
    arm = Arm(
        name="learned", share=1, beliefs={"humor": belief(1)}, explored_share=1, is_personal=True
    )
    explored = Draw(
        episode_id="e",
        started_at=now,
        generation=1,
        policy_version=1,
        arm=arm.name,
        probability=0.2,
        traits=agent.traits | {"humor": 0.9},
    )
    assert ServedArm(agent, None, arm).allows(explored)
    agent.exploration.enabled = False
    assert not ServedArm(agent, None, arm).allows(explored)
    assert ServedArm(agent, None, arm).allows(explored.model_copy(update={"probability": 1}))
