"""Computes Thompson sampling over a trait's levels, in closed form.

Thompson (1933) serves each option as often as it is likely to be the best. Here reward is a
parabola in the trait, so its top lies below a point exactly when it slopes down at that point.
That slope is Gaussian under the posterior, which gives every level's chance without sampling,
and so an exact probability to log with each draw.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Annotated

from pydantic import Field

from mien.models.base import Model

CENTRE = 0.5
_FLATTEST_CURVATURE = -0.5

Coefficient = Annotated[float, Field(ge=-1e6, le=1e6)]


class Belief(Model):
    """A Gaussian posterior over `reward = slope * x + curvature * x**2`, where x = value - 0.5."""

    slope: Coefficient
    curvature: float = Field(ge=-1e6, le=-1e-6)
    slope_variance: Coefficient
    covariance: Coefficient
    curvature_variance: Coefficient

    @property
    def peak(self) -> float:
        """The trait value at which the expected reward is highest. It may lie outside [0, 1]."""
        return CENTRE - self.slope / (2 * self.curvature)

    def peaking_at(self, value: float) -> "Belief":
        """Returns a belief with the same curvature and uncertainty, and its peak at this value."""
        return self.model_copy(update={"slope": -2 * self.curvature * (value - CENTRE)})

    def gain(self, start: float, end: float) -> tuple[float, float]:
        """Returns the expected gain in reward from moving the trait, and its standard deviation."""
        linear, square = end - start, (end - CENTRE) ** 2 - (start - CENTRE) ** 2
        variance = linear**2 * self.slope_variance + square * (
            2 * linear * self.covariance + square * self.curvature_variance
        )
        return linear * self.slope + square * self.curvature, math.sqrt(max(variance, 1e-12))

    def clearly_best(self, held: float, levels: Iterable[float], caution: float) -> float:
        """Returns the level with the highest gain after subtracting `caution` standard deviations.

        If no such gain is positive, it returns `held`.
        """
        best, best_gain = held, 0.0
        for level in levels:
            gain, deviation = self.gain(held, level)
            if gain - caution * deviation > best_gain:
                best, best_gain = level, gain - caution * deviation
        return best

    def chance_peak_is_below(self, value: float, spread: float) -> float:
        factor = 2 * (value - CENTRE)
        mean = self.slope + factor * self.curvature
        variance = self.slope_variance + factor * (
            2 * self.covariance + factor * self.curvature_variance
        )
        return 0.5 * math.erfc(mean / (spread * math.sqrt(2 * max(variance, 1e-12))))


def concave_belief(
    slope: float,
    curvature: float,
    slope_variance: float,
    covariance: float,
    curvature_variance: float,
) -> Belief:
    """Builds a belief whose curve has a peak.

    A convex curve has no best value, so one that is too flat is conditioned on being slightly
    concave.
    """
    excess = max(0.0, curvature - _FLATTEST_CURVATURE)
    return Belief(
        slope=slope - excess * covariance / curvature_variance,
        curvature=curvature - excess,
        slope_variance=slope_variance,
        covariance=covariance,
        curvature_variance=curvature_variance,
    )


def chances(belief: Belief, levels: Sequence[float], spread: float) -> list[float]:
    """Returns each level's probability of being the best, with the posterior scaled by `spread`."""
    below = [0.0]
    for lower, upper in pairwise(levels):
        # Far from the peak, an uncertain curvature can make this dip. A CDF must not fall.
        below.append(max(below[-1], belief.chance_peak_is_below((lower + upper) / 2, spread)))
    return [upper - lower for lower, upper in pairwise([*below, 1.0])]
