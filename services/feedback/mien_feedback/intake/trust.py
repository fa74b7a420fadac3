"""Weighs a reviewer or the judge by how well it has agreed with other people.

The score is Youden's J: agreement on the replies that others liked, plus agreement on those that
they disliked, less one. Plain agreement would flatter a rater who approves of everything.
"""

from typing import NamedTuple

from pydantic import Field

from mien.models import Agreement
from mien.models.base import Model
from mien_shared.infra.store import Collection

_ASSUMED_COMPARISONS, _ASSUMED_AGREEMENT = 4, 0.75


class VoteAgreement(NamedTuple):
    """How one vote compares with the consensus of the other people who rated the reply."""

    others_liked: bool
    agreed: bool


class Reputation(Model):
    ratings: int = 0
    compared: list[int] = Field(default_factory=lambda: [0, 0])
    """Like `agreed`, it has two counts: of replies that others disliked, and that they liked."""
    agreed: list[int] = Field(default_factory=lambda: [0, 0])

    def count(self, comparison: VoteAgreement | None, sign: int) -> None:
        """Adds one rating with a `sign` of 1, or takes it out again with -1."""
        self.ratings += sign
        if comparison:
            self.compared[comparison.others_liked] += sign
            self.agreed[comparison.others_liked] += sign * comparison.agreed

    @property
    def score(self) -> float:
        rates = (
            (agreed + _ASSUMED_COMPARISONS * _ASSUMED_AGREEMENT) / (compared + _ASSUMED_COMPARISONS)
            for agreed, compared in zip(self.agreed, self.compared, strict=True)
        )
        return round(max(sum(rates) - 1, 0), 4)

    @property
    def trust(self) -> float:
        """The weight of this rater's votes, from 0 to 2. A newcomer's is 1."""
        return 2 * self.score

    def to_response(self) -> Agreement:
        return Agreement(
            compared=sum(self.compared),
            agreed=sum(self.agreed),
            score=self.score,
            weight=self.trust,
        )


class ReviewerReputation(Reputation):
    reviewer_id: str


class JudgeReputation(Reputation):
    """The judge's record with one agent, as it can be good at one subject and poor at another."""

    agent_id: str
    model: str


REVIEWERS = Collection(
    "feedback_reviewers",
    ReviewerReputation,
    key=("reviewer_id",),
    holds="projection",
    user_field="reviewer_id",
)
JUDGES = Collection(
    "feedback_judges",
    JudgeReputation,
    key=("agent_id", "model"),
    holds="projection",
    agent_field="agent_id",
)
