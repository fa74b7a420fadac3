"""Puts Mien's online scorer and Vowpal Wabbit behind one interface."""

import re
from random import Random
from typing import Protocol

from mien.models import Candidate, ChoiceSettings, Context, Question
from mien_learning.online.choices.regression import Example, refit, rewarded_slates
from mien_shared.infra.scorers.encoder import Encoder
from mien_shared.maths.scoring import sampling
from mien_shared.maths.scoring.features import ChoiceFeatures
from mien_shared.maths.scoring.scorer import Scorer

_ROUNDS_BETWEEN_VERSIONS = 10
"""A served scorer lags its feedback by a few seconds. Vowpal Wabbit learns after every round."""


class Player(Protocol):
    def pick(self, question: Question) -> int: ...

    def learn(self, is_right: bool) -> None: ...


class Mien:
    """Mien's online scorer, with its default settings and no fallback."""

    def __init__(self, seed: int, encoder: Encoder | None = None) -> None:
        self._random, self._encoder = Random(seed), encoder
        self._scorer: Scorer | None = None
        self._examples: list[Example] = []

    def pick(self, question: Question) -> int:
        self._features = ChoiceFeatures(question, self._encoder)
        picker = sampling.uniform(len(question.candidates))
        if self._scorer:
            picker = sampling.exploring(self._scorer.score(self._features))
        self._places = sampling.pick(self._random, 1, picker, picker, 1).places
        return self._places[0]

    def learn(self, is_right: bool) -> None:
        slates = rewarded_slates(self._features, self._places, 1 if is_right else -1, {})
        self._examples.append(Example(slates))
        if len(self._examples) % _ROUNDS_BETWEEN_VERSIONS == 0:
            self._scorer = refit(
                self._examples, ChoiceSettings().rank, None, self._scorer, _ROUNDS_BETWEEN_VERSIONS
            )


_EXPLORERS = (
    "--epsilon 0",
    "--epsilon 0.05",
    "--squarecb --gamma_scale 10",
    "--squarecb --gamma_scale 100",
    "--squarecb --gamma_scale 1000",
    "--bag 4 --greedify",
    "--cover 4 --psi 0.1 --nounif",
    "--regcbopt --mellowness 0.01 --cb_min_cost -1 --cb_max_cost 1",
)
VOWPAL_SETTINGS = [
    (f"{terms} {explorer} -l {rate}", costs)
    for terms in ("-q CA", "--ignore C --ignore A")
    for explorer in _EXPLORERS
    for rate in (0.03, 0.1, 0.5, 2, 8)
    for costs in ((-1, 0), (0, 1), (-1, 1))
]
"""Each setting holds options, and the costs of a right and a wrong pick."""


class VowpalWabbit:
    def __init__(self, seed: int, setting: tuple[str, tuple[int, int]]) -> None:
        from vowpalwabbit import Workspace

        options, self._costs = setting
        self._random = Random(seed)
        self._model = Workspace(f"--cb_explore_adf -b 20 --quiet {options}")

    def pick(self, question: Question) -> int:
        self._lines = [f"shared |C {_terms(question.context)}"]
        asked = set(_words(question.context))
        self._lines += [f"|A {_terms(one)} {_overlap(asked, one)}" for one in question.candidates]
        chances = self._model.predict(self._lines)
        (self._place,) = self._random.choices(range(len(chances)), chances)
        self._chance = chances[self._place]
        return self._place

    def learn(self, is_right: bool) -> None:
        label = f"0:{self._costs[not is_right]}:{self._chance} "
        self._lines[self._place + 1] = label + self._lines[self._place + 1]
        self._model.learn(self._lines)


def _words(thing: Context) -> list[str]:
    return re.findall(r"[^\W_]+", (thing.text or "").lower())


def _terms(thing: Context) -> str:
    terms = [f"w{word}" for word in dict.fromkeys(_words(thing))][:60]
    terms += [f"p{place}:{value}" for place, value in enumerate(thing.features or [])]
    return " ".join([*terms, f"id{thing.id}"] if isinstance(thing, Candidate) else terms)


def _overlap(asked: set[str], candidate: Candidate) -> str:
    """Returns the word-overlap feature that its user would write by hand to match texts."""
    shared = {word for word in _words(candidate) if len(word) > 3} & asked
    return f"|M shared:{len(shared) / len(asked)}" if shared else ""
