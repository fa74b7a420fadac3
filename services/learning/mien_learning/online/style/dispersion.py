"""How much an agent's raters differ, coefficient by coefficient, by empirical Bayes.

Where regulars split on one trait and agree on the rest, each is then quickly given their own
value of that trait, and all pool their votes on the others. The estimate is MacKay's (1992).
"""

from collections.abc import Sequence

import numpy as np

from mien_learning.online.style.information import Array
from mien_learning.online.style.raters import Rater, default_variances

Sums = list[tuple[float, float]]
"""Every rater's `dissent`, added up."""

_PRIOR_RATERS = 0.4
_LEAST, _MOST = 0.15, 20.0
"""Times the usual leeway."""
_DEGREES_OF_FREEDOM = 3.0


def add(sums: Sums, dissent: Sums, factor: float) -> Sums:
    if not dissent:
        return sums
    padding = [(0.0, 0.0)] * abs(len(sums) - len(dissent))
    pairs = zip(sums + padding, dissent + padding, strict=False)
    return [(a + factor * c, b + factor * d) for (a, b), (c, d) in pairs][
        : max(len(sums), len(dissent))
    ]


def refit(rater: Rater, say: Array, mean: Array, sums: Sums, names: Sequence[str]) -> None:
    """One step of EM on the rater's leeway, given the others' sums."""
    if rater.is_owner:
        return
    usual, leeway = default_variances(names), rater.variances(names)
    effect = leeway * (say[:, 0] - say[:, 1:] @ mean)

    known = leeway * np.diag(say[:, 1:])
    squares = np.minimum(effect**2, _MOST * usual * known)  # a bounded say here too
    rater.dissent = list(zip(squares.tolist(), known.tolist(), strict=True))
    all_squares, all_known = np.array(add(sums, rater.dissent, 1)).T
    common = (_PRIOR_RATERS * usual + all_squares) / (_PRIOR_RATERS + all_known)
    common = np.clip(common, _LEAST * usual, _MOST * usual)
    own = effect**2 + leeway * (1 - known)
    rater.leeway = ((_DEGREES_OF_FREEDOM * common + own) / (_DEGREES_OF_FREEDOM + 1)).tolist()
