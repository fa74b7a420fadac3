"""Bayesian linear regression of reward on each trait and its square.

The coefficients are an intercept, and then each trait's slope and curvature. The prior is a hill
whose top is the owner's setting, so an agent starts as its owner made it.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mien.models import TRAITS
from mien_learning.online.information import VAGUE, Array, moments, nothing, observed
from mien_shared.policy.thompson import CENTRE, Belief, hill

_NOTE_STEP = 0.17
_NOTE_SLOPE = 2 * 1.8 * _NOTE_STEP
"""That of a usual hill, one step from its top."""


class Hills(NamedTuple):
    """A prior: the usual curvature, and standard deviations."""

    curvature: float
    curvature_spread: float
    slope_spread: float
    """At the top."""
    chosen_slope_spread: float
    """The same where the owner has chosen the top, and so is likelier to be right."""


HILLS = Hills(-1.7, 1.2, 1.7, 0.8)


def note(names: Sequence[str], trait: str, value: float, best: float, direction: int) -> Array:
    """What a tag such as `too_long` reports, at a precision of 1: a top one step from the value.

    Where the value was explored, the top is kept within one step of the best guess, on the side
    that the tag asks for. Otherwise a tag on a long draw could argue for longer replies.
    """
    start = best - direction * min(max(direction * (best - value), 0), _NOTE_STEP)
    return observed(slope_at(names, trait, start), _NOTE_SLOPE * direction, 1)


def size_for(names: Sequence[str]) -> int:
    return 1 + 2 * len(names)


def block(index: int) -> slice:
    """Where a trait's two coefficients are."""
    return slice(1 + 2 * index, 3 + 2 * index)


def variances(names: Sequence[str], intercept: float, slope: float, curvature: float) -> Array:
    """From the standard deviations of a random effect."""
    return np.array([intercept**2, *(slope**2, curvature**2) * len(names)])


AGENTS_DIFFER = variances(TRAITS, intercept=0.3, slope=0.2, curvature=0.25)
"""Among those of one archetype, and between a copy and its original."""


def features(names: Sequence[str], traits: Mapping[str, float]) -> Array:
    offsets = [traits.get(name, CENTRE) - CENTRE for name in names]
    return np.array([1.0, *(term for x in offsets for term in (x, x * x))])


def slope_at(names: Sequence[str], trait: str, value: float) -> Array:
    """The features whose product with the coefficients is the slope of reward at this value."""
    gradient = np.zeros(size_for(names))
    gradient[block(names.index(trait))] = 1, 2 * (value - CENTRE)
    return gradient


def prior(names: Sequence[str], settings: Mapping[str, float], hills: Hills = HILLS) -> Array:
    return _prior(tuple(names), tuple([settings.get(name, CENTRE) for name in names]), hills).copy()


@lru_cache(maxsize=1024)
def _prior(names: tuple[str, ...], tops: tuple[float, ...], hills: Hills) -> Array:
    information = nothing(size_for(names))
    information[0, 1] = VAGUE
    for index, (name, top) in enumerate(zip(names, tops, strict=True)):
        spread = hills.slope_spread if top == CENTRE else hills.chosen_slope_spread
        information += observed(slope_at(names, name, top), 0, spread**-2)
        curvature = block(index).stop - 1
        information[curvature, 0] += hills.curvature / hills.curvature_spread**2
        information[curvature, curvature + 1] += hills.curvature_spread**-2
    return information


def beliefs(names: Sequence[str], posterior: Array) -> dict[str, Belief]:
    mean, covariance = moments(posterior)
    found = {}
    for index, name in enumerate(names):
        at = block(index)
        (a, b), (_, d) = covariance[at, at].tolist()
        slope, curvature = mean[at].tolist()
        found[name] = hill(slope, curvature, a, b, d)
    return found
