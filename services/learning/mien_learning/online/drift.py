"""Page's CUSUM (1954) on rewards that fall short of what was expected: has the audience changed?"""

from pydantic import Field

from mien.models.base import Model

_SLACK = 0.2
_ALARM_AT = 12.0
_MOST_FROM_ONE_RATER = _ALARM_AT / 3
_MOST_RATERS_TRACKED = 100
_WARM_UP_VOTES = 60
_AVERAGE_OVER = 150


class DriftDetector(Model):
    votes: int = 0
    average: float = 0.0
    shortfall: float = 0.0
    by_rater: dict[str, float] = Field(default_factory=dict)
    """Their parts in the shortfall, so that nobody can wipe an agent's evidence alone."""

    def is_alarmed_by(
        self, reward: float, predicted: float, leaning: float, rater: str | None
    ) -> bool:
        """`leaning` is how this rater differs from the rest. A rater of None has no cap."""
        self.votes += 1
        if self.votes > _WARM_UP_VOTES:
            # The model flatters the values that it picked, and what was really earned does not.
            expected = min(predicted + leaning, self.average + min(leaning, 0))
            step = max(-1.0, min(1.0, expected)) - reward - _SLACK
            if rater is not None:
                step = self._capped(rater, step)
            self.shortfall = max(0.0, self.shortfall + step)
            if not self.shortfall:
                self.by_rater.clear()
        self.average += (reward - self.average) / min(self.votes, _AVERAGE_OVER)
        return self.shortfall > _ALARM_AT

    def _capped(self, rater: str, step: float) -> float:
        so_far = self.by_rater.pop(rater, 0.0)
        step = min(step, _MOST_FROM_ONE_RATER - so_far)
        self.by_rater[rater] = so_far + step
        if len(self.by_rater) > _MOST_RATERS_TRACKED:
            del self.by_rater[min(self.by_rater, key=self.by_rater.__getitem__)]
        return step
