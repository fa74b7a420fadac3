"""From judgements to a reward. Pure, and in whole numbers so that order can't change a sum."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mien.models import Level, Rating, Reward, RewardPart, Source

UNIT = 1_000_000
"""Weights are counted in millionths."""

SOURCE_WEIGHTS: dict[Source, float] = {
    "owner": 3.0,
    "reviewer": 1.0,
    "user": 1.0,
    "judge": 0.5,
    "implicit": 0.3,
}
LEVEL_WEIGHTS: dict[Level, float] = {
    "reply": 1.0,
    "step": 0.5,
    "item": 0.5,
    "episode": 1.5,
    "conversation": 1.5,
}
PEOPLE: frozenset[Source] = frozenset({"owner", "reviewer", "user"})

_SHADE = 0.3
"""How much of a reward comes from the judgements that don't set its sign."""
_LEAST_KEPT = 0.25
_PRECEDENCE: dict[Level, int] = {"reply": 0, "step": 1, "item": 1, "episode": 2, "conversation": 2}


class Tally(NamedTuple):
    votes: int = 0
    weight: int = 0
    weighted_value: int = 0

    def plus(self, other: "Tally", sign: int = 1) -> "Tally":
        return Tally(*(own + sign * more for own, more in zip(self, other, strict=True)))

    def shared_among(self, count: int) -> "Tally":
        weight = self.weight // count
        return Tally(self.votes, weight, round(weight * self.mean))

    @property
    def mean(self) -> float:
        return self.weighted_value / self.weight if self.weight else 0.0


Tallies = dict[Level, dict[Source, Tally]]


def value_of(rating: Rating | None, score: int | None) -> float | None:
    """From -1 to 1, or None where the judgement is only words or a signal."""
    by_score = None if score is None else (score - 3) / 2
    if rating is None:
        return by_score
    sign = 1.0 if rating == "up" else -1.0
    return sign if by_score is None else sign * max(sign * by_score, 0.5)


def tally_of(value: float, level: Level, source: Source, confidence: float | None) -> Tally:
    sureness = 1.0 if confidence is None else confidence
    weight = round(UNIT * SOURCE_WEIGHTS[source] * LEVEL_WEIGHTS[level] * sureness)
    return Tally(1, weight, round(weight * value))


def add(tallies: Tallies, level: Level, source: Source, tally: Tally, sign: int) -> None:
    """Add a tally in, or take it out and leave no trace."""
    by_source = tallies.setdefault(level, {})
    by_source[source] = by_source.get(source, Tally()).plus(tally, sign)
    if not by_source[source].votes:
        del by_source[source]
    if not by_source:
        del tallies[level]


def blend(tallies: Mapping[Level, Mapping[Source, Tally]]) -> tuple[float, float]:
    """The reward and its weight.

    People's judgements of the reply set the sign; failing those, of its steps and items; failing
    those, of its episode and conversation. All the rest shade the reward and never flip it.
    """
    ranked = [
        (_PRECEDENCE[level] if source in PEOPLE else len(_PRECEDENCE), tally)
        for level, by_source in tallies.items()
        for source, tally in by_source.items()
        if tally.weight
    ]
    if not ranked:
        return 0.0, 0.0
    first = min(rank for rank, _ in ranked)
    lead = _total(tally for rank, tally in ranked if rank == first)
    rest = _total(tally for rank, tally in ranked if rank != first)
    weight = (lead.weight + rest.weight) / UNIT
    if not rest.weight or not lead.mean:
        return lead.mean, weight
    shaded = (1 - _SHADE) * lead.mean + _SHADE * rest.mean
    return lead.mean * max(shaded / lead.mean, _LEAST_KEPT), weight


def reward_of(tallies: Tallies) -> Reward:
    reward, weight = blend(tallies)
    parts = [
        RewardPart(
            level=level, source=source, count=one.votes, value=one.mean, weight=one.weight / UNIT
        )
        for level in LEVEL_WEIGHTS
        for source, one in sorted(tallies.get(level, {}).items())
    ]
    return Reward(reward=round(reward, 9), weight=weight, parts=parts)


def _total(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))
