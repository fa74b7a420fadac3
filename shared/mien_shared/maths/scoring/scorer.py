"""A low-rank scorer. For a context x and candidates y, each a row of scaled terms:

member(y) = bias + x·a + y·b + (x U)·(y V) + (likeness of y to x)·m
pair(y, y') = (y V) P (y' V) + (likeness of y to y')·o
a set's value = (its members + its pairs) / its size
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from mien_shared.maths.scoring.bag_of_words import Array
from mien_shared.maths.scoring.features import LIKENESSES, ChoiceFeatures
from mien_shared.maths.scoring.vocabulary import Vocabulary


class Output(NamedTuple):
    members: Array
    embedded: Array
    """y V, a row for each candidate."""
    paired: Array
    """y V P."""
    overlap: Array
    """o."""


class Network(Protocol):
    def run(self, context: csr_array, candidates: csr_array, matches: Array) -> Output:
        """From the context's row, the candidates' rows and their likenesses to the context."""


class Weights(NamedTuple):
    bias: Array
    context_linear: Array
    candidate_linear: Array
    context_factors: Array
    candidate_factors: Array
    match: Array
    pair: Array
    overlap: Array

    @classmethod
    def zeros(cls, context_terms: int, candidate_terms: int, rank: int) -> "Weights":
        likenesses = len(LIKENESSES)
        return cls(
            bias=np.zeros(1),
            context_linear=np.zeros(context_terms),
            candidate_linear=np.zeros(candidate_terms),
            context_factors=np.zeros((context_terms, rank)),
            candidate_factors=np.zeros((candidate_terms, rank)),
            match=np.zeros(likenesses),
            pair=np.zeros((rank, rank)),
            overlap=np.zeros(likenesses),
        )

    @property
    def rank(self) -> int:
        return len(self.pair)

    def run(self, context: csr_array, candidates: csr_array, matches: Array) -> Output:
        embedded = candidates @ self.candidate_factors
        members = (
            self.bias
            + context @ self.context_linear
            + candidates @ self.candidate_linear
            + embedded @ (context @ self.context_factors)[0]
            + matches @ self.match
        )
        return Output(members, embedded, embedded @ self.pair, self.overlap)


@dataclass(frozen=True)
class Scorer:
    contexts: Vocabulary
    candidates: Vocabulary
    network: Network
    encoder: str | None
    """The sentence encoder that it was trained with, and needs."""
    experience: float
    """About how many of its own picks it has seen rated. It explores less as this grows."""
    temperature: float | None = None
    """Set where its scores are DPO's implicit rewards, and its policy is their softmax."""
    spread: float = 1.0
    """How much the best candidate is believed to depend on the context."""

    def appraise(self, scene: ChoiceFeatures) -> "ScoredChoice":
        context = self.contexts.matrix([scene.context])
        output = self.network.run(context, self.candidates.matrix(scene.candidates), scene.matches)
        return ScoredChoice(self, scene, output)


@dataclass(frozen=True)
class ScoredChoice:
    scorer: Scorer
    scene: ChoiceFeatures
    output: Output

    def gains(self, picked: Sequence[int]) -> Array:
        """What each candidate would add to these picks."""
        members, embedded, paired, overlap = self.output
        gains = members.astype(float)
        for place in picked:
            gains += embedded @ paired[place] + self.scene.overlaps_with(place) @ overlap
        return gains

    def values_after(self, picked: Sequence[int]) -> Array:
        """The reward to expect of the set that each candidate would make with these picks."""
        so_far = sum(self.gains(picked[:count])[place] for count, place in enumerate(picked))
        values: Array = np.clip((so_far + self.gains(picked)) / (len(picked) + 1), -1, 1)
        return values
