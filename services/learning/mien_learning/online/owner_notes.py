"""The owner's tags. The latest count most, so a new note always shows, whatever came before."""

from collections.abc import Sequence
from typing import NamedTuple

from mien_learning.online import regression
from mien_learning.online.forgetting import Age
from mien_learning.online.information import Array, nothing, observed

_PRECISION = 60.0
_KEPT_EACH_NOTE = 0.5
_MOST_KEPT = 6


class OwnerNote(NamedTuple):
    origin: str
    """Its episode and rater, by which it can be taken back."""
    value: float
    direction: int
    """Positive for more of the trait. Its size is the number of notes."""
    tick: int
    curvature: float
    """The trait's, when the note was heard. A sharper hill needs a steeper slope for one step."""


OwnerNotes = dict[str, list[OwnerNote]]
"""By trait, newest first."""


def replace(notes: OwnerNotes, trait: str, note: OwnerNote) -> None:
    others = [other for other in notes.get(trait, []) if other.origin != note.origin]
    notes[trait] = ([note, *others] if note.direction else others)[:_MOST_KEPT]


def evidence(notes: OwnerNotes, names: Sequence[str], age: Age) -> Array:
    information = nothing(regression.size_for(names))
    for trait in notes.keys() & names:
        for newer, note in enumerate(notes[trait]):
            precision = (
                _PRECISION * abs(note.direction) * _KEPT_EACH_NOTE**newer * age.faded(note.tick)
            )
            slope = regression.note_slope(note.curvature) * (1 if note.direction > 0 else -1)
            information += observed(regression.slope_at(names, trait, note.value), slope, precision)
    return information
