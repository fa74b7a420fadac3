"""One choice made ready for scoring: its bags, and how alike its parts are."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from mien.models import Question
from mien_shared.maths.scoring.bag_of_words import Array, Bag, Kind, Terms, bag_of, kinds_of

LIKENESSES = (Kind.WORD, Kind.MEANING, Kind.CATEGORY)
"""Likeness is what carries over to candidates that have never been seen before."""


class TextEncoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Sequence[Array | None]: ...


class Slate(NamedTuple):
    """A set of picks in its context, with all that is needed to score it."""

    context: Bag
    members: list[Bag]
    matches: Array
    """Each likeness to the context, summed over the members."""
    overlaps: Array
    """Each likeness, summed over the pairs of members."""


class ChoiceFeatures:
    def __init__(self, question: Question, encoder: TextEncoder | None) -> None:
        things = [question.context, *question.candidates]
        texts = [thing.text or "" for thing in things]
        meanings = encoder.encode(texts) if encoder else [None] * len(things)
        bags = [bag_of(thing, meaning) for thing, meaning in zip(things, meanings, strict=True)]
        self.context, *self.candidates = bags
        self._unit_rows, self._is_of_kind = _unit_rows(bags)
        matches = self._likeness_to(0)
        self.matches: Array = matches - matches.mean(axis=0)
        """A row for each candidate. Only how it compares with its rivals matters."""

    def overlaps_with(self, place: int) -> Array:
        return self._likeness_to(place + 1)

    def slate(self, places: Sequence[int]) -> Slate:
        overlaps = np.zeros(len(LIKENESSES))
        for count, place in enumerate(places[1:], start=1):
            overlaps += self.overlaps_with(place)[list(places[:count])].sum(axis=0)
        members = [self.candidates[place] for place in places]
        return Slate(self.context, members, self.matches[list(places)].sum(axis=0), overlaps)

    def _likeness_to(self, row: int) -> Array:
        rows = self._unit_rows
        own = slice(rows.indptr[row], rows.indptr[row + 1])
        by_kind = np.zeros(self._is_of_kind.shape)
        by_kind[rows.indices[own]] = rows.data[own, None]
        cosines: Array = rows @ (by_kind * self._is_of_kind)
        return cosines[1:]


def _unit_rows(bags: Sequence[Bag]) -> tuple[csr_array, Array]:
    """Rows in which each kind has length 1. Words count for more the fewer rivals have them."""
    rows, keys, values = Terms.of(bags)
    distinct, columns, counts = np.unique(keys, return_inverse=True, return_counts=True)
    kinds = kinds_of(keys)
    rarity = np.log1p((len(bags) - counts + 0.5) / (counts + 0.5))
    values = np.where(kinds == Kind.WORD, values * rarity[columns], values)
    blocks = rows * len(Kind) + kinds
    lengths = np.sqrt(np.bincount(blocks, values**2))[blocks]
    unit = csr_array(
        (values / np.maximum(lengths, 1e-12), (rows, columns)), shape=(len(bags), len(distinct))
    )
    return unit, (kinds_of(distinct)[:, None] == np.array(LIKENESSES)).astype(float)
