"""What each rater made of an episode, which is all that the learner is told."""

from collections import Counter
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from pydantic import Field

from mien.models import Draw
from mien.models.base import Model
from mien_learning.online.evidence.anonymous_raters import ANONYMOUS
from mien_learning.online.evidence.baselines import EpisodeBaselines, VoteKind
from mien_learning.online.evidence.rewards import PEOPLE, SHADE, UNIT, Tallies, Tally, blend

MOST_EPISODE_WEIGHT = 6.0
"""Many votes on one draw are far from as many independent trials of it."""
_MOST_NOTES = 3


class RaterTotals(Model):
    tallies: Tallies = Field(default_factory=dict)
    notes: dict[str, int] = Field(default_factory=dict)
    actions: dict[str, Tally] = Field(default_factory=dict)
    """Judgements of decisions on whether to speak, by action."""
    signals: dict[str, tuple[int, int]] = Field(default_factory=dict)
    """By name, in millionths: how often it occurred, and what it was worth."""

    def note_signal(self, name: str, occurred: float, worth: float, sign: int) -> None:
        times, total = self.signals.pop(name, (0, 0))
        sums = (times + sign * round(occurred * UNIT), total + sign * round(worth * UNIT))
        if any(sums):
            self.signals[name] = sums

    @property
    def is_by_person(self) -> bool:
        return any(PEOPLE & by_source.keys() for by_source in self.tallies.values())


class Observation(NamedTuple):
    reward: float
    weight: float
    is_by_person: bool
    notes: dict[str, int]
    actions: dict[str, Tally]
    signals: Mapping[str, tuple[int, int]] = MappingProxyType({})

    @property
    def kind(self) -> VoteKind:
        return "people" if self.is_by_person else "signals"

    @property
    def votes(self) -> float:
        """What it counts for in a detector: as much as in the learner, up to one vote."""
        return min(self.weight, 1.0)


Observations = dict[str, Observation]
"""By rater."""


class EpisodeUpdate(NamedTuple):
    """An episode's observations have changed. The learner swaps the old for the new."""

    draw: Draw
    before: Observations
    before_tick: int
    after: Observations
    after_tick: int
    basis: EpisodeBaselines
    """The episode's own, for the learner to fill in."""
    is_final: bool = True
    """False where a vote is taken out only to be put in again, changed."""


def observe(opinions: dict[str, RaterTotals]) -> Observations:
    blended = {rater: blend(opinion.tallies) for rater, opinion in opinions.items()}
    people = {rater for rater, opinion in opinions.items() if opinion.is_by_person}
    weights = _with_people_leading(
        {rater: weight for rater, (_, weight) in blended.items()}, people
    )
    scale = MOST_EPISODE_WEIGHT / max(sum(weights.values()), MOST_EPISODE_WEIGHT)
    return {
        rater: Observation(
            reward=blended[rater][0],
            weight=weights[rater] * scale,
            is_by_person=rater in people,
            notes=_bounded(opinion.notes, 1 if rater.startswith(ANONYMOUS) else _MOST_NOTES),
            signals=dict(opinion.signals),
            actions={action: tally for action, tally in opinion.actions.items() if tally.weight},
        )
        for rater, opinion in opinions.items()
        if opinion.tallies
        or opinion.signals
        or any(opinion.notes.values())
        or any(map(any, opinion.actions.values()))
    }


def _bounded(notes: dict[str, int], most: int) -> dict[str, int]:
    return {trait: max(-most, min(most, count)) for trait, count in notes.items() if count}


def occurrences(observations: Observations) -> dict[str, float]:
    """Whether each signal occurred in the episode, from 0 to 1."""
    sums = Counter[str]()
    for one in observations.values():
        sums.update({name: times for name, (times, _) in one.signals.items()})
    return {name: min(times / UNIT, 1.0) for name, times in sums.items() if times}


def signal_reward(observations: Observations) -> float:
    """What all of the episode's signals are worth. With none it is 0."""
    total = sum(worth for one in observations.values() for _, worth in one.signals.values())
    return max(-1.0, min(1.0, total / UNIT))


def mean_reward(observations: Observations) -> float | None:
    weight = sum(one.weight for one in observations.values())
    return (
        sum(one.reward * one.weight for one in observations.values()) / weight if weight else None
    )


def _with_people_leading(weights: dict[str, float], people: set[str]) -> dict[str, float]:
    """The judge and signals shade what people said of an episode, as they do a reply's reward."""
    theirs = sum(weights[rater] for rater in people)
    others = sum(weight for rater, weight in weights.items() if rater not in people)
    if not theirs or not others:
        return weights
    kept = min(1, theirs * SHADE / (1 - SHADE) / others)
    return {rater: weight * (1 if rater in people else kept) for rater, weight in weights.items()}
