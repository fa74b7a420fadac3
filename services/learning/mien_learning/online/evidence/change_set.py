"""What a transaction has changed in one agent's evidence, for the layers above to act on."""

from dataclasses import dataclass, field
from datetime import datetime

from mien_learning.online.evidence.agent_stats import AgentStats
from mien_learning.online.evidence.baselines import VoteKind
from mien_learning.online.evidence.choice_outcomes import Outcome
from mien_learning.online.evidence.judgements import Judgement
from mien_learning.online.evidence.observations import EpisodeUpdate
from mien_shared.events.states import AgentState, ChoiceState, InteractionState

_REVIEW_EVERY = 100
"""In interactions, so that the publisher notices when ratings have stopped."""


@dataclass
class ChangeSet:
    ledger: AgentStats
    agent: AgentState | None = None
    """Its profile, if that is newer than what was known."""
    lessons: list[EpisodeUpdate] = field(default_factory=list)
    entries: list[tuple[Judgement, int]] = field(default_factory=list)
    """Judgements that came into force (1) or left it (-1)."""
    counted: list[tuple[Judgement, int]] = field(default_factory=list)
    """People's judgements that entered the counts (1) or left them (-1)."""
    arrivals: list[datetime] = field(default_factory=list)
    """The time of each new interaction."""
    meetings: list[tuple[str, datetime]] = field(default_factory=list)
    """The user and time of each interaction, once it has a user."""
    rated_by_owner: list[str] = field(default_factory=list)
    """Conversations whose episode should now end."""
    reports: list[InteractionState] = field(default_factory=list)
    """Interactions that are new, or newer than what was known."""
    choices: list[ChoiceState] = field(default_factory=list)
    """The new ones."""
    outcomes: list[tuple[Outcome, Outcome]] = field(default_factory=list)
    """Choices' outcomes that have changed: as they were, and as they are."""
    fall: VoteKind | None = None
    """Which votes the learner has just seen fall."""

    def __post_init__(self) -> None:
        self._standing_before = self._standing()

    @property
    def bears_on_policy(self) -> bool:
        """Most news is only of replies, and then nothing of the policy's need be read."""
        is_judged = self.lessons or self.entries or self.rated_by_owner
        return bool(self.agent or is_judged) or self._standing() != self._standing_before

    def _standing(self) -> tuple[int, bool, int]:
        """What a policy takes from the ledger: its count, and whether exploring is to ease."""
        ledger, profile = self.ledger, self.ledger.profile
        has_eased = profile and ledger.interactions >= profile.exploration.after_interactions
        return ledger.records_taken_in, bool(has_eased), ledger.interactions // _REVIEW_EVERY
