"""Combines one user's own taste with what the agent has learned from everyone.

A taste is published as evidence rather than as trait values. So it stays right while the agent's
policy moves, and evidence from an owner's other agents can simply be added to it.
"""

from collections.abc import Iterable
from typing import Annotated, NamedTuple

from pydantic import Field

from mien.models.steering import Bounds
from mien_shared.maths.policy.levels import STEP, levels_through
from mien_shared.maths.policy.thompson import Belief, Coefficient, concave_belief

_Variance = Annotated[float, Field(ge=1e-6, le=1e6)]


class Taste(NamedTuple):
    """One user's evidence on one trait's slope and curvature, in information form."""

    slope_prior_variance: _Variance
    """The prior variance of a user's slope around that of the agent's audience."""
    curvature_prior_variance: _Variance
    slope_shift: Coefficient
    curvature_shift: Coefficient
    slope_precision: Coefficient
    cross_precision: Coefficient
    curvature_precision: Coefficient


def _inverse(a: float, b: float, d: float) -> tuple[float, float, float]:
    """Inverts the symmetric matrix [[a, b], [b, d]]. Raises unless it is positive definite."""
    determinant = a * d - b * b
    if a <= 0 or determinant < 1e-12:
        raise ArithmeticError
    return d / determinant, -b / determinant, a / determinant


def personal_best(
    belief: Belief, best: float, bounds: Bounds, tag_counts: int, caution: float
) -> float:
    """Returns a user's own best value of a trait.

    `tag_counts` is the number of their tags that ask for more, minus those that ask for less.
    """
    levels = levels_through(best, bounds)
    rated = belief.clearly_best(best, levels, caution)
    if not tag_counts:
        return rated
    asked = [
        level for level in levels if 0 < (level - best) * tag_counts <= STEP * tag_counts**2 + 1e-9
    ]
    tagged = min(asked, key=lambda level: abs(level - belief.peak), default=best)
    return max(rated, tagged) if tag_counts > 0 else min(rated, tagged)


def personal_belief(belief: Belief, weighted: Iterable[tuple[Taste, float]]) -> Belief:
    """Returns the posterior for one user, taking the agent's belief as the prior."""
    tastes = list(weighted)
    if not tastes:
        return belief
    first = tastes[0][0]
    try:
        a, b, d = _inverse(
            belief.slope_variance + first.slope_prior_variance,
            belief.covariance,
            belief.curvature_variance + first.curvature_prior_variance,
        )
        for_slope = a * belief.slope + b * belief.curvature
        for_curvature = b * belief.slope + d * belief.curvature
        for taste, weight in tastes:
            for_slope += weight * taste.slope_shift
            for_curvature += weight * taste.curvature_shift
            a += weight * taste.slope_precision
            b += weight * taste.cross_precision
            d += weight * taste.curvature_precision
        a, b, d = _inverse(a, b, d)
        return concave_belief(
            a * for_slope + b * for_curvature, b * for_slope + d * for_curvature, a, b, d
        )
    except (ArithmeticError, ValueError):
        return belief  # a malformed event must not keep an agent from answering
