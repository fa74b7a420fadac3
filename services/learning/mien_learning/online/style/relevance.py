"""Does style matter to this audience at all, and if so, which traits?

Most ratings are about facts. So each trait's curve is compared with a flat line, by the
Savage-Dickey density ratio (Dickey 1971), under three audiences: one that minds no trait, one that
minds a few, and one that minds most. Clear evidence on one trait so lowers the bar for the others.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mien_learning.online.style import regression
from mien_learning.online.style.information import Array, moments

_WHERE_IT_MATTERS = regression.CurvePrior(-1.2, 0.6, 0.65, 0.5)
_SHARES_MINDED = np.array([[0.35], [0.8]])
_CHANCES_OF_THOSE = np.array([0.3, 0.7])


class Relevance(NamedTuple):
    of_style: float
    """The chance that any trait matters."""
    of_trait: dict[str, float]


def relevance(
    names: Sequence[str], evidence: Array, settings: Mapping[str, float], prior_chance: float
) -> Relevance:
    prior = regression.prior(names, settings, _WHERE_IT_MATTERS)
    log_factors = _log_density_of_flat(prior) - _log_density_of_flat(prior + evidence)
    minded = np.log(_SHARES_MINDED) + log_factors
    either = np.logaddexp(np.log(1 - _SHARES_MINDED), minded)
    audiences = either.sum(axis=1) + np.log(prior_chance * _CHANCES_OF_THOSE)
    chances = np.exp(audiences - np.logaddexp.reduce([*audiences, np.log(1 - prior_chance)]))
    of_trait = chances @ np.exp(minded - either)
    return Relevance(float(chances.sum()), dict(zip(names, of_trait.tolist(), strict=True)))


def _log_density_of_flat(information: Array) -> Array:
    """For each trait, at a slope and a curvature of 0, less a constant."""
    mean, covariance = moments(information)
    slope, curvature, variances = mean[1::2], mean[2::2], covariance.diagonal()
    a, b, d = variances[1::2], covariance.diagonal(1)[1::2], variances[2::2]
    determinant = a * d - b * b
    distance = (d * slope**2 - 2 * b * slope * curvature + a * curvature**2) / determinant
    density: Array = -(distance + np.log(determinant)) / 2
    return density
