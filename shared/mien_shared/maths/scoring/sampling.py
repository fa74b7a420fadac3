"""Ways to pick, one candidate after another, each pick with its exact probability."""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from mien_shared.maths.scoring.bag_of_words import Array
from mien_shared.maths.scoring.scorer import ScoredChoice

Picker = Callable[[Sequence[int]], Array]
"""From the places picked so far to each candidate's chance of being next."""

_SHARPNESS = 20.0
_OPTIMISM = 1.0
_AT_RANDOM = 0.02
"""A sharp softmax alone would leave logs from which no other policy could be judged."""


def uniform(candidates: int) -> Picker:
    def chances(picked: Sequence[int]) -> Array:
        left = np.full(candidates, 1 / (candidates - len(picked)))
        left[list(picked)] = 0
        return left

    return chances


def exploring(appraisal: ScoredChoice) -> Picker:
    """The further a candidate falls short of the best, the less it is tried, but never nil."""
    scorer = appraisal.scorer
    if temperature := scorer.temperature:
        return lambda picked: _softmax(_gains_left(appraisal, picked) / temperature)
    # Without this, a candidate whose first few tries went badly could be written off for long.
    optimism = _OPTIMISM / np.sqrt(1 + scorer.candidates.times_seen(appraisal.scene.candidates))
    return lambda picked: _inverse_gaps(
        _gains_left(appraisal, picked) + optimism, scorer.experience
    )


def _inverse_gaps(gains: Array, experience: float) -> Array:
    """Foster and Rakhlin 2020, "Beyond UCB"."""
    left, best = np.isfinite(gains).sum(), gains.argmax()
    sharpness = _SHARPNESS * math.sqrt(left * experience) + 1e-9
    chances: Array = 1 / (left + sharpness * (gains[best] - gains))
    chances[best] += 1 - chances.sum()
    return chances


def _softmax(logits: Array) -> Array:
    weights, is_left = np.exp(logits - logits.max()), np.isfinite(logits)
    chances: Array = (
        1 - _AT_RANDOM
    ) * weights / weights.sum() + _AT_RANDOM * is_left / is_left.sum()
    return chances


def greedy(appraisal: ScoredChoice) -> Picker:
    count = len(appraisal.output.members)
    return lambda picked: _certain(int(_gains_left(appraisal, picked).argmax()), count)


def following(order: Sequence[int], then: Picker, candidates: int) -> Picker:
    """Takes these places in turn, and leaves any further picks to another."""

    def chances(picked: Sequence[int]) -> Array:
        place = next((place for place in order if place not in picked), None)
        return then(picked) if place is None else _certain(place, candidates)

    return chances


class Picked(NamedTuple):
    places: list[int]
    probabilities: list[float]
    credit: float
    """The chance that the first picker made these picks, given the picks."""


def pick(random: Random, count: int, first: Picker, second: Picker, share: float) -> Picked:
    """The first picker makes the whole set in `share` of calls, and the second in the rest.

    Drawing each pick from their mixture, reweighted by the picks so far, comes to the same.
    """
    places: list[int] = []
    probabilities = []
    for _ in range(count):
        by_first = share * first(places)
        chances = by_first + (1 - share) * second(places)
        (place,) = random.choices(range(len(chances)), chances.tolist())
        places.append(place)
        probabilities.append(min(float(chances[place]), 1.0))
        share = float(by_first[place] / chances[place])
    return Picked(places, probabilities, share)


def chance_of(picker: Picker, places: Sequence[int]) -> float:
    return math.prod(float(picker(places[:count])[place]) for count, place in enumerate(places))


def _gains_left(appraisal: ScoredChoice, picked: Sequence[int]) -> Array:
    gains = appraisal.gains(picked)
    gains[list(picked)] = -np.inf
    return gains


def _certain(place: int, candidates: int) -> Array:
    chances = np.zeros(candidates)
    chances[place] = 1
    return chances
