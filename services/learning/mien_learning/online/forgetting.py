"""How evidence ages. It counts votes, so batches, versions and quiet days make no difference."""

from mien.models.base import Model

KEPT_EACH_VOTE = 0.99975


class Age(Model):
    tick: int = 0
    stale_before: int = 0
    """Evidence from before the audience last changed is worth nothing."""

    def kept(self, tick: int) -> float:
        """What is left now of evidence that was added at this tick."""
        return 0.0 if tick < self.stale_before else self.faded(tick)

    def faded(self, tick: int) -> float:
        """The same, for what a change of audience does not make stale."""
        return KEPT_EACH_VOTE ** max(self.tick - tick, 0)
