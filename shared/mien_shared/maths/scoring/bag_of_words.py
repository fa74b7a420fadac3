"""Turns a context or a candidate into a bag of hashed terms, so a model holds nobody's words."""

import math
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mien.models import Candidate, Context

Array = NDArray[np.float64]
Keys = NDArray[np.int64]

_HASH_BITS = 28
_MAX_TEXT_LENGTH = 4000
_STEM_LENGTH = 5
_MAX_NUMBER = 1e15
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_UNSPACED_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{1,2}}))")


class Kind(IntEnum):
    """The kind of a term, stored in the top bits of its key.

    Each kind has the same influence, however many terms it has.
    """

    WORD = 0
    EMBEDDING = 1
    CATEGORY = 2
    NUMBER = 3
    ID = 4


class Bag(NamedTuple):
    """A sparse vector: the hashed keys of some terms, and their values."""

    keys: Keys
    values: Array


class Terms(NamedTuple):
    """Several bags concatenated, with the index of each term's bag in `rows`."""

    rows: Keys
    keys: Keys
    values: Array

    @classmethod
    def of(cls, bags: Sequence[Bag]) -> "Terms":
        rows = np.repeat(np.arange(len(bags)), [len(bag.keys) for bag in bags])
        return cls(rows, *(np.concatenate(arrays) for arrays in zip(*bags, strict=True)))


def kinds_of(keys: Keys) -> Keys:
    return keys >> _HASH_BITS


def bag_of(item: Context, embedding: Array | None) -> Bag:
    """Returns the bag of a context or candidate.

    `embedding` is that of its text, if there is an encoder.
    """
    words = {term: 1 + math.log(n) for term, n in Counter(_stems(item.text or "")).items()}
    length = math.hypot(*words.values())
    terms = {_key(Kind.WORD, term): weight / length for term, weight in words.items()}
    terms |= _features("", item.features)
    if isinstance(item, Candidate):
        terms[_key(Kind.ID, item.id)] = 1.0
    if embedding is not None:
        terms |= enumerate(embedding.tolist(), start=Kind.EMBEDDING << _HASH_BITS)
    return Bag(np.fromiter(terms, np.int64), np.fromiter(terms.values(), np.float64))


def _stems(text: str) -> list[str]:
    """Splits text into terms.

    Truncating words stems any language, and scripts with no spaces give pairs of characters.
    """
    text = unicodedata.normalize("NFKC", text[:_MAX_TEXT_LENGTH]).casefold()
    words = _WORD.findall(text)
    return (
        words
        + [word[:_STEM_LENGTH] for word in words if len(word) > _STEM_LENGTH]
        + _UNSPACED_PAIR.findall(text)
    )


def _features(name: str, value: Any) -> Iterator[tuple[int, float]]:
    if isinstance(value, dict):
        for field, child in value.items():
            yield from _features(f"{name}.{field}", child)
    elif isinstance(value, list):
        for index, child in enumerate(value):  # strings are tags, whose order means nothing
            yield from _features(name if isinstance(child, str) else f"{name}.{index}", child)
    elif isinstance(value, str | bool):
        yield _key(Kind.CATEGORY, f"{name}={value}"), 1.0
    elif value is not None:
        yield _key(Kind.NUMBER, name), max(-_MAX_NUMBER, min(value, _MAX_NUMBER))


def _key(kind: Kind, term: str) -> int:
    return kind << _HASH_BITS | zlib.crc32(term.encode()) & ((1 << _HASH_BITS) - 1)
