"""Assigns a rater to votes that name no user.

All such votes on one episode count as one rater. Once an agent has an audience, so do all those on
episodes that began within the same ten minutes. A burst then has the bounded influence of one
person, and an agent whose users are all anonymous still gains a rater every ten minutes.
"""

from datetime import datetime, timedelta

from mien.models.base import Model, Time

ANONYMOUS = "anonymous:"

_WINDOW = timedelta(minutes=10)
_AN_AUDIENCE = 100
"""Pooling starts at this many votes from outside the window.

With fewer, nothing has been learned that a burst could overturn.
"""
_MOST_THAT_AGE_EVIDENCE = 100


class AnonymousWindow(Model):
    """The ten-minute window that holds the latest anonymous votes."""

    start: Time | None = None
    votes: int = 0
    """How many of the window's votes have advanced the agent's tick."""

    def admit(self, episode_id: str, started_at: datetime, tick: int) -> tuple[str, bool]:
        """Returns the rater for an episode's anonymous votes, and whether they age older votes."""
        if self.start is None or started_at >= self.start + _WINDOW:
            self.start, self.votes = started_at, 0
        is_pooled = tick - self.votes >= _AN_AUDIENCE
        ages = not is_pooled or self.votes < _MOST_THAT_AGE_EVIDENCE
        self.votes += ages
        # An episode from long ago joins this window, or old chats could be saved up for a burst.
        return ANONYMOUS + (self.start.isoformat() if is_pooled else episode_id), ages
