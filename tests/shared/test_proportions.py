"""Wilson's interval is right for whole wins and for fractions of one."""

import math
from statistics import NormalDist, fmean

import pytest

from mien_shared.maths.proportions import Proportion


@pytest.mark.parametrize("wins", [[0.5], [1, 1, 0.5, 0], [0.93, 0.2, 0.71] * 9, [0] * 5, [1] * 5])
@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_a_tie_or_a_near_win_counts_as_its_fraction(wins, confidence):
    n, p, z = len(wins), fmean(wins), NormalDist().inv_cdf((1 + confidence) / 2)
    centre, margin = p + z**2 / (2 * n), z * math.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
    low, high = ((centre + side * margin) / (1 + z**2 / n) for side in (-1, 1))
    assert Proportion.of(wins, confidence) == pytest.approx((p, low, high, n))


def test_no_trials_rule_nothing_out():
    assert Proportion.of([]) == (0.5, 0, 1, 0)
