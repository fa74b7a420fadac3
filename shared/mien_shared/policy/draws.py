"""Drawing one episode's traits from a policy."""

import math
from collections.abc import Mapping
from random import Random
from typing import NamedTuple

from mien.models import AgentSettings, Bounds
from mien_shared.policy.levels import UNBOUNDED, levels_through
from mien_shared.policy.policy import HOLDOUT, Arm, Policy
from mien_shared.policy.thompson import chances

Traits = dict[str, float]


class Drawn(NamedTuple):
    arm: str
    traits: Traits
    probability: float
    """Of these traits, given the arm."""


def within(bounds: Mapping[str, Bounds], traits: Mapping[str, float]) -> Traits:
    return {name: bounds.get(name, UNBOUNDED).clip(value) for name, value in traits.items()}


def best_guess(settings: AgentSettings, policy: Policy | None) -> Traits:
    learned = policy.traits if policy and any(arm.beliefs for arm in policy.arms) else {}
    guess = {name: learned.get(name, value) for name, value in settings.traits.items()}
    return within(settings.bounds, guess)


class TraitDistribution:
    """Thompson sampling for each trait, mixed with just enough nudges to honour epsilon.

    A nudge is the best guess with one trait moved by one level.
    """

    def __init__(
        self, best: Traits, bounds: Mapping[str, Bounds], arm: Arm, epsilon: float
    ) -> None:
        self._best = best
        self._chances: dict[str, dict[float, float]] = {}
        self._nudges: list[tuple[str, float]] = []
        for name, value in best.items():
            if belief := (arm.beliefs or {}).get(name):
                levels = levels_through(value, bounds.get(name, UNBOUNDED))
                shares = chances(belief, levels, arm.spread)
                self._chances[name] = dict(zip(levels, shares, strict=True))
                at = levels.index(value)
                self._nudges += [
                    (name, levels[i]) for i in (at - 1, at + 1) if 0 <= i < len(levels)
                ]
            else:
                self._chances[name] = {value: 1.0}
        unexplored = self._thompson_probability(best)
        falls_short = self._nudges and unexplored > 1 - epsilon
        self._nudge_share = 1 - (1 - epsilon) / unexplored if falls_short else 0.0

    def sample(self, random: Random) -> Traits:
        if random.random() < self._nudge_share:
            name, level = random.choice(self._nudges)
            return self._best | {name: level}
        return {
            name: random.choices(list(shares), list(shares.values()))[0]
            for name, shares in self._chances.items()
        }

    def probability(self, traits: Traits) -> float:
        moved = [(name, value) for name, value in traits.items() if value != self._best[name]]
        is_nudge = len(moved) == 1 and moved[0] in self._nudges
        as_nudge = self._nudge_share / len(self._nudges) if is_nudge else 0.0
        return (1 - self._nudge_share) * self._thompson_probability(traits) + as_nudge

    def _thompson_probability(self, traits: Traits) -> float:
        return math.prod(self._chances[name].get(value, 0.0) for name, value in traits.items())


class Sampler:
    """Draws for one agent, under its current settings and bounds."""

    def __init__(self, settings: AgentSettings, policy: Policy | None) -> None:
        self._settings = within(settings.bounds, settings.traits)
        self._arms = policy.arms if policy else [Arm(name=HOLDOUT, share=1)]
        best = best_guess(settings, policy)
        self._distributions = {
            arm.name: TraitDistribution(best, settings.bounds, arm, policy.exploration.epsilon)
            for arm in self._arms
            if policy and arm.beliefs
        }

    def draw(self, random: Random) -> Drawn:
        (arm,) = random.choices(self._arms, [arm.share for arm in self._arms])
        distribution = self._distributions.get(arm.name)
        if distribution is None:
            return Drawn(arm.name, dict(self._settings), 1.0)
        traits = distribution.sample(random)
        return Drawn(arm.name, traits, min(distribution.probability(traits), 1.0))
