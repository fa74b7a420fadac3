"""What someone thought of a conversation, an episode, a reply or a part of one."""

from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from mien.models.base import AgentId, Id, Model, Parameters, StatedTime, Time, Unit

Rating = Literal["up", "down"]
Source = Literal["user", "owner", "reviewer", "judge", "implicit"]
Level = Literal["conversation", "episode", "reply", "step", "item"]

_RATINGS: dict[str, Rating] = {
    **dict.fromkeys(("up", "positive", "true", "1", "1.0", "+1", "👍"), "up"),
    **dict.fromkeys(("down", "negative", "false", "0", "0.0", "-1", "-1.0", "👎"), "down"),
}
_SCORES = {spelling: score for score in range(1, 6) for spelling in (f"{score}", f"{score}.0")}
_EMOJI_MODIFIERS = "\ufe0f🏻🏼🏽🏾🏿"

SPELLINGS = {
    "conversation_id": (
        "conversationId",
        "conversation_id",
        "chatId",
        "chat_id",
        "sessionId",
        "session_id",
    ),
    "interaction_id": ("interactionId", "interaction_id", "messageId", "message_id"),
    "rating": ("rating", "feedback"),
    "score": ("score", "feedbackScore", "feedback_score"),
}


def _spelling(value: Any) -> str:
    return str(value).strip().lower().rstrip(_EMOJI_MODIFIERS)


def read_rating(value: Any) -> Rating:
    if rating := _RATINGS.get(_spelling(value)):
        return rating
    if _spelling(value) in _SCORES:
        raise ValueError(f"{value} is not a thumb; send 1 to 5 as `score`")
    raise ValueError("must be up or down (or positive, negative, true, false, 1, 0, -1, 👍, 👎)")


def _read_score(value: Any) -> int:
    if score := _SCORES.get(_spelling(value)):
        return score
    raise ValueError("must be a whole number from 1 to 5; send a thumb as `rating`")


def _spelt(field: str) -> Any:
    return Field(default=None, validation_alias=AliasChoices(*SPELLINGS[field]))


class Signal(Model):
    """Something that the user did, or an outcome of the app's own."""

    name: Id
    value: bool | int | float | str | None = None

    @property
    def has_occurred(self) -> bool:
        """Not where its value is false, no, or a number that is not above 0."""
        try:
            return self.value is None or float(self.value) > 0
        except ValueError:
            return _spelling(self.value) not in ("false", "no")


class FeedbackContent(Model):
    """The fields that feedback has both as it is sent and as it is stored."""

    conversation_id: Id | None = _spelt("conversation_id")
    episode_id: Id | None = None
    interaction_id: Id | None = _spelt("interaction_id")
    step_id: Id | None = None
    item_id: Id | None = None
    user_id: Id | None = None
    rating: Annotated[Rating, BeforeValidator(read_rating)] | None = _spelt("rating")
    score: Annotated[int, Field(ge=1, le=5), BeforeValidator(_read_score)] | None = _spelt("score")
    tags: Annotated[list[Id], BeforeValidator(lambda tags: [] if tags is None else tags)] = Field(
        default_factory=list, max_length=50
    )
    comment: str | None = None
    correction: str | None = None
    signal: Signal | None = None
    confidence: Unit | None = None
    metadata: dict[str, Any] | None = None

    @property
    def target_id(self) -> str | None:
        """Of its reply, or else its episode, or else its conversation."""
        return self.interaction_id or self.episode_id or self.conversation_id

    @property
    def level(self) -> Level | None:
        """The narrowest target given."""
        if self.interaction_id:
            return "item" if self.item_id else "step" if self.step_id else "reply"
        return "episode" if self.episode_id else "conversation" if self.conversation_id else None

    @property
    def value(self) -> float | None:
        """From -1 to 1, or None where the judgement is only words or a signal."""
        by_score = None if self.score is None else (self.score - 3) / 2
        if self.rating is None:
            return by_score
        sign = 1.0 if self.rating == "up" else -1.0
        return sign if by_score is None else sign * max(sign * by_score, 0.5)

    @property
    def is_bare_signal(self) -> bool:
        return self.signal is not None and self.value is None

    @property
    def has_judgement(self) -> bool:
        words = (self.comment or "").strip() or (self.correction or "").strip()
        return bool(self.rating or self.score or self.tags or self.signal or words)


class Feedback(FeedbackContent):
    """Feedback as it is sent: a target, a judgement of it, and who judges."""

    id: Id | None = None
    agent_id: AgentId | None = None
    source: Source | None = None
    created_at: StatedTime | None = None
    feedback_type: Literal["message", "step"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _keep_one_spelling(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for spellings in SPELLINGS.values():
            given = [name for name in spellings if name in data]
            if len(given) > 1:
                first, *others = [name for name in given if data[name] is not None] or given
                for other in others:
                    if data[other] != data[first]:
                        raise ValueError(f"{first} and {other} are one field; send one of them")
                data = {name: data[name] for name in data if name == first or name not in given}
        return data

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if (self.step_id or self.item_id) and not self.interaction_id:
            part = "stepId" if self.step_id else "itemId"
            raise ValueError(f"interactionId: needed with {part}, to say which reply it is part of")
        if self.feedback_type == "step" and not self.step_id:
            raise ValueError("feedbackType: `step` needs a stepId")
        if self.feedback_type == "message" and (self.step_id or not self.interaction_id):
            raise ValueError("feedbackType: `message` needs an interactionId and no stepId")
        if not self.has_judgement:
            raise ValueError(
                "no judgement: send a rating, score, tags, comment, correction or signal"
            )
        return self


class FeedbackRecord(FeedbackContent):
    """Feedback as Mien keeps it."""

    id: Id
    agent_id: AgentId
    source: Source
    created_at: Time


class Accepted(Model):
    id: str


class FeedbackFilter(Parameters):
    """A record must meet all that are given."""

    q: str | None = Field(default=None, max_length=200)
    """In any case, within its comment, correction, tags, signal's name, user or ids."""
    sentiment: Literal["positive", "negative", "neutral"] | None = None
    source: Source | None = None
    user_id: Id | None = None
    tag: Id | None = None
    has_text: bool | None = None
    """Whether it has a comment or a correction."""
    since: StatedTime | None = None
    until: StatedTime | None = None
