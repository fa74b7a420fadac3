"""Simulates audiences with hidden tastes. Each plays against a learner and returns its score.

A score is the share of the gap closed between never changing (0) and knowing the ideal from the
first reply (1). It is taken over every reply served, so exploring counts against it.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Protocol

from mien.models import TRAITS

Traits = dict[str, float]
MIDDLE = dict.fromkeys(TRAITS, 0.5)
OWNER = "owner"

_names = (f"n{number}" for number in itertools.count())


class Learner(Protocol):
    def create(self, agent: str, archetype: str, settings: Traits) -> None: ...

    def decide(self, agent: str, user: str) -> tuple[Any, Traits]:
        """Returns a receipt to pass to `learn`, and the traits to serve."""

    def learn(
        self, agent: str, user: str, receipt: Any, reward: float, whole_chat: bool
    ) -> None: ...


@dataclass(frozen=True)
class Person:
    name: str
    ideal: Traits
    fussiness: Traits
    mood: float = 0.0
    power: float = 2.0
    is_honest: bool = True

    def satisfaction(self, traits: Traits) -> float:
        gaps = (self.fussiness[t] * abs(traits[t] - self.ideal[t]) ** self.power for t in TRAITS)
        return 1 / (1 + math.exp(sum(gaps) - 1.6 - self.mood))


def somebody(random: Random) -> Person:
    """Returns a person to whom three traits matter a lot, and three hardly at all."""
    strong = random.sample(TRAITS, 3)
    fussiness = {t: random.uniform(4, 8) if t in strong else random.random() for t in TRAITS}
    return Person(next(_names), {t: random.random() for t in TRAITS}, fussiness)


@dataclass
class Stage:
    """Simulates one agent's conversations with its audience."""

    learner: Learner
    random: Random
    settings: Traits = field(default_factory=MIDDLE.copy)
    archetype: str = field(default_factory=lambda: next(_names))
    rated_share: float = 1.0
    whole_chat: bool = False
    delay: int = 0
    batch: int = 20

    def __post_init__(self) -> None:
        self.agent = next(_names)
        self.learner.create(self.agent, self.archetype, self.settings)

    def strangers(self, like: Person) -> Callable[[], Person]:
        return lambda: replace(like, name=next(_names), mood=self.random.gauss(0, 0.5))

    def play(self, visit: Callable[[], Person], conversations: int) -> "Totals":
        totals, votes = Totals(), deque[tuple[int, str, Any, float]]()
        for turn in range(1, conversations + 1):
            person = visit()
            receipt, traits = self.learner.decide(self.agent, person.name)
            chance = person.satisfaction(traits)
            if person.is_honest:
                totals.served += chance
                totals.unchanged += person.satisfaction(self.settings)
                totals.ideal += person.satisfaction(person.ideal)
            reward = self._reward(chance) * (1 if person.is_honest else -1)
            if self.random.random() < self.rated_share:
                votes.append((turn + self.delay, person.name, receipt, reward))
            while turn % self.batch == 0 and votes and votes[0][0] <= turn:
                self.learner.learn(self.agent, *votes.popleft()[1:], self.whole_chat)
        return totals

    def _reward(self, chance: float) -> float:
        if self.whole_chat:
            stars = min(5, max(1, round(1 + 4 * chance + self.random.gauss(0, 1))))
            return (stars - 3) / 2
        return 1.0 if self.random.random() < chance else -1.0


@dataclass
class Totals:
    served: float = 0.0
    unchanged: float = 0.0
    ideal: float = 0.0


def _one_taste(conversations: int, **manner: Any) -> Callable[[Learner, Random], Totals]:
    def audience(learner: Learner, random: Random) -> Totals:
        stage = Stage(learner, random, **manner)
        return stage.play(stage.strangers(somebody(random)), conversations)

    return audience


def _drift(learner: Learner, random: Random) -> Totals:
    stage = Stage(learner, random)
    stage.play(stage.strangers(somebody(random)), 600)
    return stage.play(stage.strangers(somebody(random)), 600)


def _tuned(learner: Learner, random: Random) -> Totals:
    person = somebody(random)
    stage = Stage(learner, random, settings=person.ideal)
    return replace(stage.play(stage.strangers(person), 600), unchanged=0.0)


def _troll(learner: Learner, random: Random) -> Totals:
    stage, person = Stage(learner, random), somebody(random)
    troll, stranger = replace(person, is_honest=False), stage.strangers(person)
    return stage.play(lambda: troll if random.random() < 0.3 else stranger(), 600)


def _siblings(learner: Learner, random: Random) -> Totals:
    family, archetype = somebody(random), next(_names)
    for conversations in (200, 200, 200, 200, 100):
        ideal = {t: min(1.0, max(0.0, random.gauss(x, 0.08))) for t, x in family.ideal.items()}
        stage = Stage(learner, random, archetype=archetype)
        totals = stage.play(stage.strangers(replace(family, ideal=ideal)), conversations)
    return totals


def _regulars(learner: Learner, random: Random) -> Totals:
    person = somebody(random)
    split = max(TRAITS, key=person.fussiness.__getitem__)
    regulars = [
        replace(
            person, name=next(_names), ideal=person.ideal | {split: x}, mood=random.gauss(0, 0.5)
        )
        for x in (0.1, 0.9) * 5
    ]
    return Stage(learner, random).play(lambda: random.choice(regulars), 600)


def _pointed(learner: Learner, random: Random) -> Totals:
    stage, person = Stage(learner, random), somebody(random)
    fussiness = {trait: value * 0.4 for trait, value in person.fussiness.items()}
    return stage.play(stage.strangers(replace(person, fussiness=fussiness, power=1)), 600)


def _lone_owner(learner: Learner, random: Random) -> Totals:
    owner = replace(somebody(random), name=OWNER)
    return Stage(learner, random, batch=1).play(lambda: owner, 200)


AUDIENCES: dict[str, Callable[[Learner, Random], Totals]] = {
    "steady": _one_taste(600),
    "drift": _drift,
    "tuned": _tuned,
    "troll": _troll,
    "siblings": _siblings,
    "regulars": _regulars,
    "pointed": _pointed,
    "sparse": _one_taste(5000, rated_share=0.02),
    "stars": _one_taste(600, whole_chat=True),
    "late": _one_taste(600, delay=200),
    "singly": _one_taste(600, batch=1),
    "lone owner": _lone_owner,
}


def gap_closed(runs: list[Totals]) -> float:
    gained = sum(run.served - run.unchanged for run in runs)
    return gained / sum(run.ideal - run.unchanged for run in runs)


def score(audience: str, learner: Learner, seed: int, agents: int) -> float:
    # A generator for each agent, so that every learner meets the same tastes.
    play = AUDIENCES[audience]
    return gap_closed([play(learner, Random(f"{seed}/{agent}")) for agent in range(agents)])
