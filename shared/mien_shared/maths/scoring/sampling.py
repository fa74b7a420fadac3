"""Picks candidates one after another, and gives each pick's exact probability."""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from mien_shared.maths.scoring.bag_of_words import Array
from mien_shared.maths.scoring.scorer import ScoredChoice

Picker = Callable[[Sequence[int]], Array]
"""Maps the indices picked so far to each candidate's probability of being picked next."""

_SHARPNESS = 20.0
_OPTIMISM = 1.0
_RANDOM_SHARE = 0.02
"""The share of random picks.

A sharp softmax alone would leave logs from which no other policy could be evaluated.
"""


def uniform(candidates: int) -> Picker:
    """Returns a picker that gives each remaining candidate the same probability."""

    def distribution(picked: Sequence[int]) -> Array:
        left = np.full(candidates, 1 / (candidates - len(picked)))
        left[list(picked)] = 0
        return left

    return distribution


def exploring(scored: ScoredChoice) -> Picker:
    """Returns a picker that tries a candidate less the lower it scores, but never rules one out."""
    scorer = scored.scorer
    if temperature := scorer.temperature:
        return lambda picked: _softmax(_remaining_gains(scored, picked) / temperature)
    # Without this, a candidate whose first few tries went badly could be written off for long.
    optimism = _OPTIMISM / np.sqrt(1 + scorer.candidates.times_seen(scored.features.candidates))
    return lambda picked: _inverse_gaps(
        _remaining_gains(scored, picked) + optimism, scorer.experience
    )


def _inverse_gaps(gains: Array, experience: float) -> Array:
    """Applies inverse gap weighting, from Foster and Rakhlin 2020, "Beyond UCB"."""
    left, best = np.isfinite(gains).sum(), gains.argmax()
    sharpness = _SHARPNESS * math.sqrt(left * experience) + 1e-9
    distribution: Array = 1 / (left + sharpness * (gains[best] - gains))
    distribution[best] += 1 - distribution.sum()
    return distribution


def _softmax(logits: Array) -> Array:
    weights, is_left = np.exp(logits - logits.max()), np.isfinite(logits)
    by_score = (1 - _RANDOM_SHARE) * weights / weights.sum()
    distribution: Array = by_score + _RANDOM_SHARE * is_left / is_left.sum()
    return distribution


def greedy(scored: ScoredChoice) -> Picker:
    """Returns a picker that always takes the remaining candidate with the highest gain."""
    count = len(scored.output.members)
    return lambda picked: _one_hot(int(_remaining_gains(scored, picked).argmax()), count)


def following(order: Sequence[int], then: Picker, candidates: int) -> Picker:
    """Returns a picker that takes these indices in order, and leaves later picks to `then`."""

    def distribution(picked: Sequence[int]) -> Array:
        index = next((index for index in order if index not in picked), None)
        return then(picked) if index is None else _one_hot(index, candidates)

    return distribution


class Picked(NamedTuple):
    """The indices that were picked, with each one's probability given those before it."""

    places: list[int]
    probabilities: list[float]
    credit: float
    """The probability that the first picker made these picks, given the picks."""


def pick(random: Random, count: int, first: Picker, second: Picker, share: float) -> Picked:
    """Picks `count` candidates, all by `first` with probability `share` and otherwise by `second`.

    It draws each pick from their mixture, reweighted by the picks so far, which is equivalent.
    """
    places: list[int] = []
    probabilities = []
    for _ in range(count):
        by_first = share * first(places)
        distribution = by_first + (1 - share) * second(places)
        (index,) = random.choices(range(len(distribution)), distribution.tolist())
        places.append(index)
        probabilities.append(min(float(distribution[index]), 1.0))
        share = float(by_first[index] / distribution[index])
    return Picked(places, probabilities, share)


def chance_of(picker: Picker, places: Sequence[int]) -> float:
    """Returns the probability that the picker makes exactly these picks, in this order."""
    return math.prod(float(picker(places[:count])[index]) for count, index in enumerate(places))


def _remaining_gains(scored: ScoredChoice, picked: Sequence[int]) -> Array:
    gains = scored.gains(picked)
    gains[list(picked)] = -np.inf
    return gains


def _one_hot(index: int, candidates: int) -> Array:
    distribution = np.zeros(candidates)
    distribution[index] = 1
    return distribution
