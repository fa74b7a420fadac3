"""A context or a candidate as a bag of hashed terms, so that a model holds nobody's words."""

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
_LONGEST_TEXT = 4000
_STEM = 5
_LARGEST_NUMBER = 1e15
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+")
_UNSPACED_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{1,2}}))")


class Kind(IntEnum):
    """The top bits of a term's key. Each kind gets the same say, however many terms it has."""

    WORD = 0
    MEANING = 1
    CATEGORY = 2
    NUMBER = 3
    ID = 4


class Bag(NamedTuple):
    keys: Keys
    values: Array


class Terms(NamedTuple):
    """Several bags, end to end."""

    rows: Keys
    keys: Keys
    values: Array

    @classmethod
    def of(cls, bags: Sequence[Bag]) -> "Terms":
        rows = np.repeat(np.arange(len(bags)), [len(bag.keys) for bag in bags])
        return cls(rows, *(np.concatenate(arrays) for arrays in zip(*bags, strict=True)))


def kinds_of(keys: Keys) -> Keys:
    return keys >> _HASH_BITS


def bag_of(thing: Context, meaning: Array | None) -> Bag:
    """`meaning` is its text's embedding, where there is a sentence encoder."""
    words = {term: 1 + math.log(n) for term, n in Counter(_stems(thing.text or "")).items()}
    length = math.hypot(*words.values())
    terms = {_key(Kind.WORD, term): weight / length for term, weight in words.items()}
    terms |= _features("", thing.features)
    if isinstance(thing, Candidate):
        terms[_key(Kind.ID, thing.id)] = 1.0
    if meaning is not None:
        terms |= enumerate(meaning.tolist(), start=Kind.MEANING << _HASH_BITS)
    return Bag(np.fromiter(terms, np.int64), np.fromiter(terms.values(), np.float64))


def _stems(text: str) -> list[str]:
    """Cutting words short stems any language. Scripts with no spaces give pairs of characters."""
    text = unicodedata.normalize("NFKC", text[:_LONGEST_TEXT]).casefold()
    words = _WORD.findall(text)
    return (
        words + [word[:_STEM] for word in words if len(word) > _STEM] + _UNSPACED_PAIR.findall(text)
    )


def _features(name: str, value: Any) -> Iterator[tuple[int, float]]:
    if isinstance(value, dict):
        for field, child in value.items():
            yield from _features(f"{name}.{field}", child)
    elif isinstance(value, list):
        for place, child in enumerate(value):  # strings are tags, whose order means nothing
            yield from _features(name if isinstance(child, str) else f"{name}.{place}", child)
    elif isinstance(value, str | bool):
        yield _key(Kind.CATEGORY, f"{name}={value}"), 1.0
    elif value is not None:
        yield _key(Kind.NUMBER, name), max(-_LARGEST_NUMBER, min(value, _LARGEST_NUMBER))


def _key(kind: Kind, term: str) -> int:
    return kind << _HASH_BITS | zlib.crc32(term.encode()) & ((1 << _HASH_BITS) - 1)
