"""Bayesian linear regression of reward on each trait and its square, with slow forgetting.

The prior is a hill whose top is the owner's setting, so an agent starts as its owner made it
and moves only as far as its votes carry it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.models import TRAITS
from mien_shared.policy.thompson import CENTRE, Belief

Array = NDArray[np.floating[Any]]

SIZE = 1 + 2 * len(TRAITS)
"""The intercept, then each trait's slope and curvature."""

KEPT_EACH_VOTE = 0.99975
_NOISE_VARIANCE = 0.85
_HILL_CURVATURE = -1.3
_CURVATURE_SPREAD = 0.7
_SLOPE_SPREAD = 0.7
_FLATTEST_CURVATURE = -0.2


def features(traits: Mapping[str, float]) -> Array:
    offsets = [traits.get(name, CENTRE) - CENTRE for name in TRAITS]
    return np.array([1.0, *(term for x in offsets for term in (x, x * x))])


@dataclass
class Regression:
    """The sufficient statistics, as they stand at `tick`."""

    gram: Array
    moment: Array
    tick: int

    def add(self, x: Array, reward: float, weight: float, tick: int) -> None:
        """A negative weight takes out just what is left of an observation added at `tick`."""
        if tick > self.tick:
            kept = KEPT_EACH_VOTE ** (tick - self.tick)
            self.gram *= kept
            self.moment *= kept
            self.tick = tick
        weighted = x * (weight * KEPT_EACH_VOTE ** (self.tick - tick))
        self.gram += np.outer(weighted, x)
        self.moment += weighted * reward

    def beliefs(self, settings: Mapping[str, float]) -> dict[str, Belief]:
        precision, shift = _prior(settings)
        covariance = np.linalg.inv(precision + self.gram / _NOISE_VARIANCE)
        mean = covariance @ (shift + self.moment / _NOISE_VARIANCE)
        blocks = {name: slice(1 + 2 * i, 3 + 2 * i) for i, name in enumerate(TRAITS)}
        return {name: _as_hill(mean[at], covariance[at, at]) for name, at in blocks.items()}


def _prior(settings: Mapping[str, float]) -> tuple[Array, Array]:
    """In information form. The slope at the owner's setting is expected to be zero."""
    precision, shift = np.zeros((SIZE, SIZE)), np.zeros(SIZE)
    precision[0, 0] = 1.0
    for i, name in enumerate(TRAITS):
        at = slice(1 + 2 * i, 3 + 2 * i)
        slope_at_setting = np.array([1.0, 2 * (settings[name] - CENTRE)])
        precision[at, at] = np.outer(slope_at_setting, slope_at_setting) / _SLOPE_SPREAD**2
        precision[at.stop - 1, at.stop - 1] += _CURVATURE_SPREAD**-2
        shift[at.stop - 1] = _HILL_CURVATURE / _CURVATURE_SPREAD**2
    return precision, shift


def _as_hill(mean: Array, covariance: Array) -> Belief:
    """A valley has no best value, so a flatter curve is conditioned on being a gentle hill."""
    excess = max(0.0, mean[1] - _FLATTEST_CURVATURE)
    return Belief(
        slope=mean[0] - excess * covariance[0, 1] / covariance[1, 1],
        curvature=mean[1] - excess,
        slope_variance=covariance[0, 0],
        covariance=covariance[0, 1],
        curvature_variance=covariance[1, 1],
    )
