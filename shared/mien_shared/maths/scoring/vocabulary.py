"""Holds the terms that a scorer knows, and scales them so that no kind drowns out another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mien_shared.maths.scoring.bag_of_words import Array, Bag, Keys, Kind, Terms, kinds_of

_NEARLY_ALWAYS = 0.95
_MAX_DEVIATIONS = 3.0


@dataclass(frozen=True)
class Vocabulary:
    """Maps hashed terms to columns, with each column's centering, scale and clipping."""

    keys: Keys
    """The terms' keys, in ascending order."""
    counts: Array
    """How many of the bags that it was built from had each term."""
    centers: Array
    scales: Array
    limits: Array
    """Scaled values are clipped to these, so an outlier counts as no more than a large value."""

    @classmethod
    def of(cls, bags: Sequence[Bag], most_terms: int) -> Self:
        """Builds a vocabulary of the commonest terms in these bags.

        It standardizes numbers, weighs words by rarity, and gives each kind a mean length of 1.
        """
        rows, keys, values = Terms.of(bags)
        distinct, columns, counts = np.unique(keys, return_inverse=True, return_counts=True)
        kinds = kinds_of(distinct)
        is_number = kinds == Kind.NUMBER
        # A quantity that is often left out is taken to be 0 then, so 0 stays its origin.
        is_centered = (is_number & (counts >= _NEARLY_ALWAYS * len(bags))) | (
            kinds == Kind.EMBEDDING
        )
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
        limits = np.where(is_number, _MAX_DEVIATIONS * deviations * scales, _MAX_DEVIATIONS)
        kept = np.sort(np.argsort(-counts, kind="stable")[:most_terms])
        return cls(
            distinct[kept], counts[kept].astype(float), centers[kept], scales[kept], limits[kept]
        )

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Keys) -> tuple[Keys, Keys]:
        """Returns the indices of the keys that are known, and their columns."""
        columns = np.searchsorted(self.keys, keys)
        (known,) = np.nonzero(np.append(self.keys, -1)[columns] == keys)
        return known, columns[known]

    def times_seen(self, bags: Sequence[Bag]) -> Array:
        """Returns how often each candidate's id was seen in training."""
        rows, keys, _ = Terms.of(bags)
        known, columns = self.find(np.where(kinds_of(keys) == Kind.ID, keys, -2))
        return np.bincount(rows[known], self.counts[columns], len(bags)).astype(float)

    def matrix(self, bags: Sequence[Bag]) -> csr_array:
        """Returns a scaled row for each bag. Unknown terms are left out."""
        rows, keys, values = Terms.of(bags)
        known, columns = self.find(keys)
        scaled = (values[known] - self.centers[columns]) * self.scales[columns]
        scaled = np.clip(scaled, -self.limits[columns], self.limits[columns])
        return csr_array((scaled, (rows[known], columns)), shape=(len(bags), len(self)))
