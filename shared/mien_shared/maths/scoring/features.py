"""Prepares one choice for scoring: its bags of terms, and the similarities between them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from mien.models import Question
from mien_shared.maths.scoring.bag_of_words import Array, Bag, Kind, Terms, bag_of, kinds_of

SIMILARITY_KINDS = (Kind.WORD, Kind.EMBEDDING, Kind.CATEGORY)
"""The kinds of term that similarity is measured on.

Similarity is what carries over to candidates that have never been seen before.
"""


class TextEncoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Sequence[Array | None]: ...


class Slate(NamedTuple):
    """A set of picks in its context, with all that is needed to score it."""

    context: Bag
    members: list[Bag]
    matches: Array
    """Each kind of similarity to the context, summed over the members."""
    overlaps: Array
    """Each kind of similarity, summed over the pairs of members."""


class ChoiceFeatures:
    """The features of one choice's context and candidates."""

    def __init__(self, question: Question, encoder: TextEncoder | None) -> None:
        items = [question.context, *question.candidates]
        texts = [item.text or "" for item in items]
        embeddings = encoder.encode(texts) if encoder else [None] * len(items)
        bags = [bag_of(item, embedding) for item, embedding in zip(items, embeddings, strict=True)]
        self.context, *self.candidates = bags
        self._unit_rows, self._is_of_kind = _unit_rows(bags)
        matches = self._similarity_to(0)
        self.matches: Array = matches - matches.mean(axis=0)
        """A row for each candidate. It is centered, since only differences between them matter."""

    def overlaps_with(self, index: int) -> Array:
        """Returns each candidate's cosine similarities to the candidate at this index."""
        return self._similarity_to(index + 1)

    def slate(self, indices: Sequence[int]) -> Slate:
        """Returns the features of the set of candidates at these indices."""
        overlaps = np.zeros(len(SIMILARITY_KINDS))
        for count, index in enumerate(indices[1:], start=1):
            overlaps += self.overlaps_with(index)[list(indices[:count])].sum(axis=0)
        members = [self.candidates[index] for index in indices]
        return Slate(self.context, members, self.matches[list(indices)].sum(axis=0), overlaps)

    def _similarity_to(self, row: int) -> Array:
        rows = self._unit_rows
        own = slice(rows.indptr[row], rows.indptr[row + 1])
        by_kind = np.zeros(self._is_of_kind.shape)
        by_kind[rows.indices[own]] = rows.data[own, None]
        cosines: Array = rows @ (by_kind * self._is_of_kind)
        return cosines[1:]


def _unit_rows(bags: Sequence[Bag]) -> tuple[csr_array, Array]:
    """Returns rows in which each kind has length 1, and a mask of each column's kind.

    A word counts for more the fewer bags have it.
    """
    rows, keys, values = Terms.of(bags)
    distinct, columns, counts = np.unique(keys, return_inverse=True, return_counts=True)
    kinds = kinds_of(keys)
    idf = np.log1p((len(bags) - counts + 0.5) / (counts + 0.5))
    values = np.where(kinds == Kind.WORD, values * idf[columns], values)
    blocks = rows * len(Kind) + kinds
    lengths = np.sqrt(np.bincount(blocks, values**2))[blocks]
    unit = csr_array(
        (values / np.maximum(lengths, 1e-12), (rows, columns)), shape=(len(bags), len(distinct))
    )
    return unit, (kinds_of(distinct)[:, None] == np.array(SIMILARITY_KINDS)).astype(float)
