"""Each rater's current judgement of each target."""

import hashlib
from typing import Literal, Self

from pydantic import Field

from mien.models import Level, Source
from mien.models.base import Model, Time
from mien.models.listening import signal_name
from mien_learning.evidence import rewards
from mien_learning.evidence.counts import Count
from mien_learning.evidence.rewards import PEOPLE, Tally, tally_of
from mien_shared.events.states import FeedbackState
from mien_shared.policy.tags import notes_in
from mien_shared.store import Collection, Store, fetch_pages
from mien_shared.store.collection import BY_KEY

Kind = Literal["reply", "episode", "conversation"]

# A rater's name starts with what it is.
OWNER = "owner:"
USER = "user:"
NAMELESS = "record:"
"""A record that names no one is a rater of its own."""


class Judgement(Model):
    """The latest record for one target, rater, source and signal name.

    A withdrawn record stays here with no effect, so an older one that comes late can't return.
    """

    agent_id: str
    kind: Kind
    target_id: str
    slot: str
    """Tells apart the judgements of one target."""
    feedback_id: str
    created_at: Time
    withdrawn: bool
    excluded: bool = False
    level: Level
    part_id: str | None
    """The step or item, at those levels."""
    source: Source
    rater: str
    user_id: str | None
    value: float | None
    score: int | None
    signal: str | None
    worth: float | None
    """Of its signal, where it has no rating or score."""
    confidence: float
    """Its own, times the trust in its rater."""
    notes: dict[str, int]
    correction: str | None = None
    credited: list[str] = Field(default_factory=list)
    """The episodes that share its weight, kept so that exactly that can be taken out again."""

    @classmethod
    def of(cls, feedback: FeedbackState) -> Self:
        kind, target_id = target_of(feedback)
        rater = _rater_of(feedback)
        signal = feedback.signal.name if feedback.signal else None
        identity = (feedback.step_id, feedback.item_id, rater, feedback.source, signal)
        joined = "\n".join(part or "" for part in identity)
        assert feedback.level
        return cls(
            agent_id=feedback.agent_id,
            kind=kind,
            target_id=target_id,
            slot=hashlib.blake2b(joined.encode(), digest_size=12).hexdigest(),
            feedback_id=feedback.id,
            created_at=feedback.created_at,
            withdrawn=feedback.deleted,
            level=feedback.level,
            part_id=feedback.item_id or feedback.step_id,
            source=feedback.source,
            rater=rater,
            user_id=feedback.user_id,
            value=feedback.value,
            score=feedback.score,
            signal=signal and signal_name(signal),
            correction=feedback.correction,
            worth=feedback.worth,
            confidence=feedback.trust * (1 if feedback.confidence is None else feedback.confidence),
            notes=notes_in(feedback.tags) if feedback.confidence != 0 and feedback.trust else {},
        )

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.agent_id, self.kind, self.target_id, self.slot

    @property
    def is_in_force(self) -> bool:
        return not (self.withdrawn or self.excluded)

    @property
    def count(self) -> Count | None:
        return Count.of(self.value, self.score) if self.source in PEOPLE else None

    @property
    def tally(self) -> Tally | None:
        value = self.worth if self.value is None else self.value
        if value is None:
            return None
        return tally_of(value, self.level, self.weighs_as, self.confidence)

    @property
    def weighs_as(self) -> Source:
        """What someone did is weaker evidence than what they said, whoever sends it."""
        return "implicit" if self.value is None and self.signal else self.source

    def add_to(self, tallies: rewards.Tallies, sign: int) -> None:
        if tally := self.tally:
            rewards.add(tallies, self.level, self.weighs_as, tally, sign)

    def supersedes(self, other: "Judgement") -> bool:
        """A record's later revision supersedes its earlier one."""
        return (self.created_at, self.feedback_id) >= (other.created_at, other.feedback_id)


class Receipt(Model):
    """That a feedback record has been taken in, at which revision, and where it went."""

    agent_id: str
    feedback_id: str
    revision: int
    kind: Kind
    target_id: str
    slot: str
    taken_in_at: Time


JUDGEMENTS = Collection(
    "learning_judgements",
    Judgement,
    key=("agent_id", "kind", "target_id", "slot"),
    holds="projection",
    indexes={"user": ("user_id", "agent_id")},
    agent_field="agent_id",
    user_field="user_id",
)
RECEIPTS = Collection(
    "learning_receipts",
    Receipt,
    key=("agent_id", "feedback_id"),
    holds="projection",
    agent_field="agent_id",
)


async def judgements_of(store: Store, agent_id: str, reply_id: str) -> list[Judgement]:
    """Those in force on a reply and its parts."""
    pages = fetch_pages(store, JUDGEMENTS, BY_KEY, (agent_id, "reply", reply_id))
    return [one async for page in pages for one in page if one.is_in_force]


def target_of(feedback: FeedbackState) -> tuple[Kind, str]:
    """Steps and items are judged as parts of their reply."""
    if feedback.interaction_id:
        return "reply", feedback.interaction_id
    if feedback.episode_id:
        return "episode", feedback.episode_id
    assert feedback.conversation_id
    return "conversation", feedback.conversation_id


def person_in(name: str) -> str | None:
    """The id within a rater's name."""
    kind, _, id_ = name.partition(":")
    return id_ if kind in ("user", "owner", "judge") else None


def _rater_of(feedback: FeedbackState) -> str:
    if feedback.source == "owner":
        return OWNER + (feedback.user_id or feedback.id)
    if feedback.source == "judge" and (feedback.user_id or feedback.is_derived):
        return f"judge:{feedback.user_id or ''}"
    if feedback.user_id:
        return USER + feedback.user_id
    return f"visitor:{feedback.visitor}" if feedback.visitor else NAMELESS + feedback.id
