"""Implements the usual alternatives to Mien: one bandit for each trait, over five levels."""

from collections import defaultdict
from random import Random
from typing import Any

from benchmarks.learning.audiences import Traits
from mien.models import TRAITS

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)
ARMS = range(len(LEVELS))


class _Counting:
    """Keeps each arm's successes and failures."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._counts: dict[tuple[str, str], list[list[float]]] = defaultdict(
            lambda: [[1.0, 1.0] for _ in ARMS]
        )

    def create(self, agent: str, archetype: str, settings: Traits) -> None:
        for trait in TRAITS:  # a head start for the level nearest to the owner's setting
            nearest = min(ARMS, key=lambda arm: abs(LEVELS[arm] - settings[trait]))
            self._counts[agent, trait][nearest][0] += 1

    def decide(self, agent: str, user: str) -> tuple[dict[str, int], Traits]:
        picks = {trait: self._pick(self._counts[agent, trait]) for trait in TRAITS}
        return picks, {trait: LEVELS[arm] for trait, arm in picks.items()}

    def learn(
        self, agent: str, user: str, receipt: dict[str, int], reward: float, whole_chat: bool
    ) -> None:
        for trait, arm in receipt.items():
            counts = self._counts[agent, trait][arm]
            counts[0] += (1 + reward) / 2
            counts[1] += (1 - reward) / 2

    def _pick(self, counts: list[list[float]]) -> int:
        raise NotImplementedError


class EpsilonGreedy(_Counting):
    def _pick(self, counts: list[list[float]]) -> int:
        if self._random.random() < 0.1:
            return self._random.choice(ARMS)
        return max(ARMS, key=lambda arm: counts[arm][0] / sum(counts[arm]))


class BetaThompson(_Counting):
    def _pick(self, counts: list[list[float]]) -> int:
        return max(ARMS, key=lambda arm: self._random.betavariate(*counts[arm]))


class VowpalWabbit:
    """SquareCB with the user as context, and one model for each archetype."""

    OPTIONS = "--cb_explore_adf --squarecb --gamma_scale 10 -l 0.5 -q UA -b 18 --quiet"

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._archetype = ""
        self._models: dict[str, Any] = {}
        self._raters: set[str] = set()
        self._chances: dict[str, dict[str, list[float]]] = {}

    def create(self, agent: str, archetype: str, settings: Traits) -> None:
        from vowpalwabbit import Workspace

        if archetype != self._archetype:  # audiences finish one archetype before the next
            self._archetype = archetype
            self._chances.clear()
            self._models = {trait: Workspace(self.OPTIONS) for trait in TRAITS}

    def decide(self, agent: str, user: str) -> tuple[dict[str, tuple[int, float]], Traits]:
        # All strangers look alike to the model, so one prediction serves them until it learns.
        key = user if user in self._raters else "stranger"
        if key not in self._chances:
            self._chances[key] = {
                t: model.predict(_example(key)) for t, model in self._models.items()
            }
        picks = {}
        for trait, chances in self._chances[key].items():
            (arm,) = self._random.choices(ARMS, chances)
            picks[trait] = (arm, chances[arm])
        return picks, {trait: LEVELS[arm] for trait, (arm, _) in picks.items()}

    def learn(
        self,
        agent: str,
        user: str,
        receipt: dict[str, tuple[int, float]],
        reward: float,
        whole_chat: bool,
    ) -> None:
        for trait, (arm, chance) in receipt.items():
            self._models[trait].learn(_example(user, {arm: f"0:{-(1 + reward) / 2}:{chance} "}))
        self._raters.add(user)
        self._chances.clear()


def _example(user: str, labels: dict[int, str] | None = None) -> list[str]:
    arms = [f"{(labels or {}).get(arm, '')}|A level{arm}" for arm in ARMS]
    return [f"shared |U {user}", *arms]
