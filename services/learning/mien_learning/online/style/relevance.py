"""Estimates whether style matters to an agent's audience at all, and which traits do.

Most ratings are about facts. So each trait's curve is compared with a flat line, by the
Savage-Dickey density ratio (Dickey 1971), under three hypotheses: that no trait matters, that a few
do, and that most do. Clear evidence on one trait therefore lowers the bar for the others.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mien_learning.online.style import regression
from mien_learning.online.style.information import Array, log_evidence, moments, without_intercept

_WHERE_IT_MATTERS = regression.CurvePrior(-1.2, 0.6, 0.65, 1.0)
_SHARES_RELEVANT = np.array([[0.35], [0.8]])
_CHANCES_OF_THOSE = np.array([0.3, 0.7])
_OWN_SLOPE, _OWN_CURVATURE = 0.8, 0.35
"""Standard deviations of one user's coefficients, where users have tastes of their own."""
_MOST_FROM_ONE_USER = 3.0


class Relevance(NamedTuple):
    of_style: float
    """The chance that any trait matters."""
    of_trait: dict[str, float]

    def to_anyone(self, log_factor_of_tastes: float) -> float:
        """Returns the chance that style matters, counting users whose tastes cancel out."""
        against = (1 - self.of_style) * math.exp(min(-log_factor_of_tastes, 50))
        return self.of_style / (self.of_style + against) if against else 1.0


def log_factor_of_a_taste(names: Sequence[str], own_evidence: Array) -> float:
    """Returns the log Bayes factor for one user's ratings depending on style."""
    precisions = 1 / regression.variances(names, 1, _OWN_SLOPE, _OWN_CURVATURE)
    prior = np.column_stack((np.zeros(len(precisions)), np.diag(precisions)))
    log_factor = log_evidence(prior + without_intercept(own_evidence)) - log_evidence(prior)
    return min(log_factor, _MOST_FROM_ONE_USER)


def relevance(
    names: Sequence[str], evidence: Array, settings: Mapping[str, float], prior_chance: float
) -> Relevance:
    prior = regression.prior(names, settings, _WHERE_IT_MATTERS)
    log_factors = _log_density_of_flat(prior) - _log_density_of_flat(prior + evidence)
    relevant = np.log(_SHARES_RELEVANT) + log_factors
    either = np.logaddexp(np.log(1 - _SHARES_RELEVANT), relevant)
    audiences = either.sum(axis=1) + np.log(prior_chance * _CHANCES_OF_THOSE)
    chances = np.exp(audiences - np.logaddexp.reduce([*audiences, np.log(1 - prior_chance)]))
    of_trait = chances @ np.exp(relevant - either)
    return Relevance(float(chances.sum()), dict(zip(names, of_trait.tolist(), strict=True)))


def _log_density_of_flat(information: Array) -> Array:
    """Returns each trait's log density at a slope and a curvature of 0, less a constant."""
    mean, covariance = moments(information)
    slope, curvature, variances = mean[1::2], mean[2::2], covariance.diagonal()
    a, b, d = variances[1::2], covariance.diagonal(1)[1::2], variances[2::2]
    determinant = a * d - b * b
    distance = (d * slope**2 - 2 * b * slope * curvature + a * curvature**2) / determinant
    density: Array = -(distance + np.log(determinant)) / 2
    return density
