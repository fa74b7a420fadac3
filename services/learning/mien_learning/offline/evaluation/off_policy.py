"""Estimates what a policy would have earned, from another's logs and logged probabilities.

The usual normal interval fails just where it is needed: with rare rewards and a few heavy weights,
most logs hold no rewarded heavy row, so the mean and its variance both come out too low. This one
is Clopper and Pearson's exact interval at an effective sample size (Korn and Graubard 1998), which
knows that a reward could have landed on any of the heavy rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from mien.models import OffPolicy
from mien_shared.maths.scoring.bag_of_words import Array

_TAIL = 0.025
_FEWEST_EFFECTIVE_LOGS = 30
_WEIGHT_TOLERANCE = 0.05


@dataclass(frozen=True)
class LoggedSamples:
    """The inputs for evaluating one policy, with an entry for each log."""

    rewards: Array
    weights: Array
    """The importance weights: the policy's chance of what was logged, over the logged chance."""
    predicted: Array | None = None
    """A reward model's value for what was logged. The model must not have seen that log."""
    expected: Array | None = None
    """The reward model's value for what the policy would do."""

    @property
    def scores(self) -> Array:
        """Each log's doubly robust estimate (Dudík, Langford and Li 2011)."""
        if self.predicted is None or self.expected is None:
            return self.weights * self.rewards
        return self.expected + self.weights * (self.rewards - self.predicted)


def estimate(samples: LoggedSamples, least: float = -1.0, most: float = 1.0) -> OffPolicy:
    """Returns the estimates for rewards that lie from `least` to `most`. No weight is clipped."""
    rewards, weights = samples.rewards, samples.weights
    total, normalized, effective, low, high = weights.sum(), None, 0.0, least, most
    if total:
        shares = weights / total
        normalized, effective = float(shares @ rewards), float(1 / (shares @ shares))
        ends = _interval((rewards - least) / (most - least), shares)
        low, high = (least + (most - least) * end for end in ends)
    why_not = _why_not(weights, effective)
    has_model = samples.predicted is not None
    return OffPolicy(
        logs=len(rewards),
        ips=float(np.mean(weights * rewards)),
        self_normalized=normalized,
        doubly_robust=float(np.clip(samples.scores.mean(), least, most)) if has_model else None,
        low=low,
        high=high,
        effective_sample_size=effective,
        mean_weight=float(weights.mean()),
        can_tell=why_not is None,
        why_not=why_not,
    )


def _interval(values: Array, shares: Array) -> tuple[float, float]:
    mean, size = min(float(shares @ values), 1.0), float(1 / (shares @ shares))
    if 0 < mean < 1 and (variance := float(shares**2 @ (values - mean) ** 2)):
        size = min(size, mean * (1 - mean) / variance)
    hits, misses = size * mean, size * (1 - mean)
    low = stats.beta.ppf(_TAIL, hits, misses + 1) if hits > 1e-9 else 0
    high = stats.beta.ppf(1 - _TAIL, hits + 1, misses) if misses > 1e-9 else 1
    return float(low), float(high)


def _why_not(weights: Array, effective: float) -> str | None:
    if effective < _FEWEST_EFFECTIVE_LOGS:
        return (
            f"these {len(weights):,} logs are worth {effective:.0f} of its own, and it takes "
            f"{_FEWEST_EFFECTIVE_LOGS}. Log more, or explore more"
        )
    mean, tolerance = weights.mean(), _WEIGHT_TOLERANCE + 3 * stats.sem(weights)
    if mean < 1 - tolerance:
        return f"about {1 - mean:.0%} of what it would do was never tried, or too seldom to show"
    if mean > 1 + tolerance:
        return (
            f"its weights average {mean:.2f} and not 1, so its probabilities or the logs' are wrong"
        )
    return None
