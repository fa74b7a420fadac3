"""Does learning help? A test against the holdout that stays valid however often it is read.

Each rated episode gives the score (reward - baseline) * (held out - the chance of that). With the
baseline fixed beforehand, its mean is zero when the arms do equally well, whatever the trend in
rewards and however the holdout's share has moved. Betting on it makes a martingale, and
restarting that at its lows makes a CUSUM that early gains can't pad (Shin, Ramdas and Rinaldo
2023, "E-detectors"). The interval is an asymptotic confidence sequence (Waudby-Smith and others
2024, "Time-uniform central limit theory").
"""

import math
from typing import NamedTuple

from mien.models import Lift
from mien.models.base import Model

# Rewards run from -1 to 1, so 0.3 is 15 points of satisfaction.
_HARM_SOUGHT = 0.3
_HARM_RULED_OUT = 0.2
_HARM_AT = 9.0
_SAFE_AT = 5.0
_SUSPECT_AT, _CLEARED_AT = 2.5, 1.0
_MOST_REPEATS = 500
_LARGEST_BET = 0.42
_BASELINE_OVER = 200

_ALPHA = 0.025
"""Half of the 5% promised: the guarantee is asymptotic, and a small holdout is skewed."""
_TIGHTEST_AT = 2000
_FEWEST_IN_AN_ARM = 10


def is_randomized(holdout_share: float) -> bool:
    """Nearer to 0 or 1, one vote's weight would swamp the sums, or overflow them."""
    return 0.001 <= holdout_share <= 0.999


class Trial(NamedTuple):
    """One user's one entry in the interval."""

    episode_id: str
    is_held_out: bool
    holdout_share: float
    baseline: float
    reward: float | None
    """None while the vote is withdrawn."""


class HarmTest(Model):
    has_fallen_back: bool = False
    is_suspicious: bool = False
    evidence: float = 0.0
    """The log of the bet's wealth: on harm, or once fallen back, on safety."""
    run: int = 1
    """Rises whenever the evidence starts afresh. A user counts once in a run."""
    repeats: int = 0
    users: int = 0
    baseline: float = 0.0
    variance: float = 1.0

    def skip_repeat(self) -> None:
        """A run that has counted the whole of a small audience can't conclude, so it ends."""
        self.repeats += 1
        if self.repeats > _MOST_REPEATS:
            self.restart(has_fallen_back=self.has_fallen_back)

    def count(self, reward: float, is_held_out: bool, holdout_share: float) -> None:
        surprise = reward - self.baseline
        score = surprise * (is_held_out - holdout_share)
        if self.has_fallen_back:
            margin = holdout_share * (1 - holdout_share) * _HARM_RULED_OUT
            self._bet(_HARM_RULED_OUT, margin - score, _SAFE_AT)
        else:
            self._bet(_HARM_SOUGHT, score, _HARM_AT)
        self.users, self.repeats = self.users + 1, 0
        rate = 1 / min(self.users + 1, _BASELINE_OVER)
        self.baseline += rate * surprise
        self.variance += rate * (surprise**2 - self.variance)

    def _bet(self, effect: float, score: float, enough: float) -> None:
        self.evidence += math.log1p(min(effect / max(self.variance, 0.01), _LARGEST_BET) * score)
        if self.evidence >= enough:
            self.restart(has_fallen_back=not self.has_fallen_back)
        elif self.evidence <= 0:
            self.restart(has_fallen_back=self.has_fallen_back)
        elif not self.has_fallen_back:
            self.is_suspicious = self.evidence > (
                _CLEARED_AT if self.is_suspicious else _SUSPECT_AT
            )

    def restart(self, *, has_fallen_back: bool) -> None:
        self.has_fallen_back, self.is_suspicious = has_fallen_back, False
        self.evidence, self.repeats = 0.0, 0
        self.run += 1


class LiftEstimate(Model):
    """Sums of inverse-probability estimates, so that a trial can be taken out again."""

    users: int = 0
    holdout_users: int = 0
    total: float = 0.0
    squares: float = 0.0
    expected_squares: float = 0.0

    def add(self, trial: Trial, sign: int) -> None:
        if trial.reward is None:
            return
        share, surprise = trial.holdout_share, trial.reward - trial.baseline
        estimate = surprise * (-1 / share if trial.is_held_out else 1 / (1 - share))
        self.users += sign
        self.holdout_users += sign * trial.is_held_out
        self.total += sign * estimate
        self.squares += sign * estimate**2
        self.expected_squares += sign * surprise**2 / (share * (1 - share))

    def interval(self) -> Lift | None:
        users = self.users
        if min(self.holdout_users, users - self.holdout_users) < _FEWEST_IN_AN_ARM:
            return None
        # A few holdout users who happen to agree must not make the interval narrow.
        variance = max(self.squares, self.expected_squares, 0) / users
        tuning = (-2 * math.log(_ALPHA) + math.log(1 - 2 * math.log(_ALPHA))) / _TIGHTEST_AT
        spread = users * tuning + 1
        radius = (
            math.sqrt(2 * variance * spread / tuning * math.log(math.sqrt(spread) / _ALPHA)) / users
        )
        estimate, low, high = (
            max(-1.0, min(1.0, (self.total / users + offset) / 2))
            for offset in (0, -radius, radius)
        )
        return Lift(
            estimate=estimate, low=low, high=high, users=users, holdout_users=self.holdout_users
        )
