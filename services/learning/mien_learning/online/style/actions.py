"""Learns how often to speak: more where speaking earns more than silence, and otherwise less."""

from collections.abc import Mapping

from mien.models import ActionPolicy, Occasion
from mien_learning.online.evidence.targets import action_name

Sums = dict[str, tuple[float, float]]
"""For each action, a weight and that weight times the mean reward."""

_PRIOR_WEIGHT = 10.0
"""The weight of a prior reward of 0, which is what an unrated silence is worth."""
_MOST_GIVEN_UP: dict[Occasion, float] = {"direct": 0.2, "group": 0.8, "post": 0.8}
"""The most that a rate may fall, as a share.

An agent that stopped speaking could never learn otherwise, and a question deserves an answer.
"""
_MOST_GAINED = 0.5


def add(sums: Sums, more: Mapping[str, tuple[float, float]], factor: float) -> None:
    for action, (weight, value) in more.items():
        so_far = sums.get(action, (0.0, 0.0))
        sums[action] = (so_far[0] + factor * weight, so_far[1] + factor * value)


def bounded(sums: Sums, most: float) -> Sums:
    """Shrinks one rater's sums, so that their weight approaches `most` and never passes it."""
    return {
        action: (weight * most / (most + weight), value * most / (most + weight))
        for action, (weight, value) in sums.items()
    }


def learned_actions(settings: ActionPolicy, sums: Sums) -> ActionPolicy:
    """Moves the owner's rates by how much more speaking has earned than silence."""

    def mean(occasion: Occasion, spoke: bool) -> float:
        weight, value = sums.get(action_name(occasion, spoke), (0.0, 0.0))
        return value / (weight + _PRIOR_WEIGHT)

    rates = {}
    for occasion, rate in settings.rates.items():
        advantage = max(-1.0, min(1.0, mean(occasion, True) - mean(occasion, False)))
        if advantage > 0:
            room = min(rate * 2, (1 - rate) * _MOST_GAINED)  # an owner's 0 stays 0
        else:
            room = rate * _MOST_GIVEN_UP[occasion]
        rates[occasion] = round(rate + step, 6) if (step := round(room * advantage, 2)) else rate
    return ActionPolicy.of({occasion: min(1.0, max(0.0, rate)) for occasion, rate in rates.items()})
