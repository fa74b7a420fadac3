"""Scores candidates with a low-rank model.

For a context x and candidates y, each a row of scaled terms:

member(y) = bias + x·a + y·b + (x U)·(y V) + (similarity of y to x)·m
pair(y, y') = (y V) P (y' V) + (similarity of y to y')·o
a set's value = (its members + its pairs) / its size
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from mien_shared.maths.scoring.bag_of_words import Array
from mien_shared.maths.scoring.features import SIMILARITY_KINDS, ChoiceFeatures
from mien_shared.maths.scoring.vocabulary import Vocabulary


class Output(NamedTuple):
    """The network's output for every candidate, from which any set's value can be computed."""

    members: Array
    """member(y), for each candidate."""
    embedded: Array
    """The product y V, with a row for each candidate."""
    paired: Array
    """The product y V P, with a row for each candidate."""
    overlap: Array
    """The weights o."""


class Network(Protocol):
    def run(self, context: csr_array, candidates: csr_array, matches: Array) -> Output:
        """Scores the candidates' rows, given the context's row and their similarities to it."""


class Weights(NamedTuple):
    """The parameters of the formula above, and a `Network` that computes it with NumPy."""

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
        similarities = len(SIMILARITY_KINDS)
        return cls(
            bias=np.zeros(1),
            context_linear=np.zeros(context_terms),
            candidate_linear=np.zeros(candidate_terms),
            context_factors=np.zeros((context_terms, rank)),
            candidate_factors=np.zeros((candidate_terms, rank)),
            match=np.zeros(similarities),
            pair=np.zeros((rank, rank)),
            overlap=np.zeros(similarities),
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
    """A trained model of one choice: its vocabularies, its network, and how it explores."""

    contexts: Vocabulary
    candidates: Vocabulary
    network: Network
    encoder: str | None
    """The sentence encoder that it was trained with, and needs."""
    experience: float
    """About how many of its own picks it has seen rated. It explores less as this grows."""
    temperature: float | None = None
    """The softmax temperature, which is set only if the scores are DPO's implicit rewards."""
    spread: float = 1.0
    """How much the best candidate is believed to depend on the context."""

    def score(self, features: ChoiceFeatures) -> "ScoredChoice":
        """Runs the network on one choice's candidates."""
        context = self.contexts.matrix([features.context])
        output = self.network.run(
            context, self.candidates.matrix(features.candidates), features.matches
        )
        return ScoredChoice(self, features, output)


@dataclass(frozen=True)
class ScoredChoice:
    """One choice's features, with a scorer's output for them."""

    scorer: Scorer
    features: ChoiceFeatures
    output: Output

    def gains(self, picked: Sequence[int]) -> Array:
        """Returns what each candidate would add to these picks."""
        members, embedded, paired, overlap = self.output
        gains = members.astype(float)
        for index in picked:
            gains += embedded @ paired[index] + self.features.overlaps_with(index) @ overlap
        return gains

    def values_after(self, picked: Sequence[int]) -> Array:
        """Returns the expected reward of these picks with each candidate added to them."""
        so_far = sum(self.gains(picked[:count])[index] for count, index in enumerate(picked))
        values: Array = np.clip((so_far + self.gains(picked)) / (len(picked) + 1), -1, 1)
        return values
