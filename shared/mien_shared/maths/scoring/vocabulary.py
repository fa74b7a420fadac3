"""The terms that a scorer knows, and the scaling that keeps any kind from drowning another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mien_shared.maths.scoring.bag_of_words import Array, Bag, Keys, Kind, Terms, kinds_of

_NEARLY_ALWAYS = 0.95
_MOST_DEVIATIONS = 3.0


@dataclass(frozen=True)
class Vocabulary:
    keys: Keys
    """Sorted."""
    counts: Array
    """How many of the bags that it was made from had each term."""
    centers: Array
    scales: Array
    limits: Array
    """One wild value counts as no more than a large one."""

    @classmethod
    def of(cls, bags: Sequence[Bag], most_terms: int) -> Self:
        """Standardizes numbers, weighs words by rarity, and gives each kind a mean length of 1."""
        rows, keys, values = Terms.of(bags)
        distinct, columns, counts = np.unique(keys, return_inverse=True, return_counts=True)
        kinds = kinds_of(distinct)
        is_number = kinds == Kind.NUMBER
        # A quantity that is often left out is taken to be 0 then, so 0 stays its origin.
        is_centered = (is_number & (counts >= _NEARLY_ALWAYS * len(bags))) | (kinds == Kind.MEANING)
        centers = np.where(is_centered, np.bincount(columns, values) / counts, 0)
        squares = np.bincount(columns, (values - centers[columns]) ** 2)
        deviations = np.sqrt(squares / counts)
        varies = deviations > 1e-9 * np.abs(centers)
        scales = np.where(kinds == Kind.WORD, np.log(1 + len(bags) / counts), varies)
        scales[is_number & varies] /= deviations[is_number & varies]
        for kind in Kind:
            is_own = kinds == kind
            if total := float(squares[is_own] @ scales[is_own] ** 2):
                scales[is_own] *= np.sqrt(len(np.unique(rows[is_own[columns]])) / total)
        limits = np.where(is_number, _MOST_DEVIATIONS * deviations * scales, _MOST_DEVIATIONS)
        kept = np.sort(np.argsort(-counts, kind="stable")[:most_terms])
        return cls(
            distinct[kept], counts[kept].astype(float), centers[kept], scales[kept], limits[kept]
        )

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Keys) -> tuple[Keys, Keys]:
        """Which of these keys are known, and their columns."""
        columns = np.searchsorted(self.keys, keys)
        (known,) = np.nonzero(np.append(self.keys, -1)[columns] == keys)
        return known, columns[known]

    def times_seen(self, bags: Sequence[Bag]) -> Array:
        """How often each bag's id was seen."""
        rows, keys, _ = Terms.of(bags)
        known, columns = self.find(np.where(kinds_of(keys) == Kind.ID, keys, -2))
        return np.bincount(rows[known], self.counts[columns], len(bags)).astype(float)

    def matrix(self, bags: Sequence[Bag]) -> csr_array:
        rows, keys, values = Terms.of(bags)
        known, columns = self.find(keys)
        scaled = (values[known] - self.centers[columns]) * self.scales[columns]
        scaled = np.clip(scaled, -self.limits[columns], self.limits[columns])
        return csr_array((scaled, (rows[known], columns)), shape=(len(bags), len(self)))
