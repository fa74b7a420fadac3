"""Estimates how much an agent's raters differ on each coefficient, by empirical Bayes.

Where regulars split on one trait and agree on the rest, each is then quickly given their own
value of that trait, and all pool their votes on the others. The estimate is MacKay's (1992).
"""

from collections.abc import Sequence

import numpy as np

from mien_learning.online.style.information import Array
from mien_learning.online.style.raters import Rater, default_variances

Sums = list[tuple[float, float]]
"""The sum of every rater's `dispersion_terms`."""

_PRIOR_RATERS = 0.4
_LEAST, _MOST = 0.15, 20.0
"""These bound the common variance, as multiples of the default."""
_DEGREES_OF_FREEDOM = 3.0


def add(sums: Sums, terms: Sums, factor: float) -> Sums:
    if not terms:
        return sums
    padding = [(0.0, 0.0)] * abs(len(sums) - len(terms))
    pairs = zip(sums + padding, terms + padding, strict=False)
    return [(a + factor * c, b + factor * d) for (a, b), (c, d) in pairs][
        : max(len(sums), len(terms))
    ]


def refit(rater: Rater, influence: Array, mean: Array, sums: Sums, names: Sequence[str]) -> None:
    """Takes one step of EM on the rater's variances, given the other raters' sums."""
    if rater.is_owner:
        return
    usual, variances = default_variances(names), rater.variances(names)
    effect = variances * (influence[:, 0] - influence[:, 1:] @ mean)

    known = variances * np.diag(influence[:, 1:])
    squares = np.minimum(effect**2, _MOST * usual * known)  # bounds one rater's influence
    rater.dispersion_terms = list(zip(squares.tolist(), known.tolist(), strict=True))
    all_squares, all_known = np.array(add(sums, rater.dispersion_terms, 1)).T
    common = (_PRIOR_RATERS * usual + all_squares) / (_PRIOR_RATERS + all_known)
    common = np.clip(common, _LEAST * usual, _MOST * usual)
    own = effect**2 + variances * (1 - known)
    rater.effect_variances = (
        (_DEGREES_OF_FREEDOM * common + own) / (_DEGREES_OF_FREEDOM + 1)
    ).tolist()
