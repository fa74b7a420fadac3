"""The owner's tags. Each moves its trait one step at once, and ratings can't take that back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mien.models.steering import Bounds
from mien_learning.online.evidence.judgements import OWNER
from mien_learning.online.evidence.observations import EpisodeUpdate, Observations
from mien_learning.online.style import regression
from mien_learning.online.style.decay import Age
from mien_learning.online.style.information import Array, observed, zeros
from mien_shared.maths.policy.levels import STEP
from mien_shared.maths.policy.thompson import CENTRE

_PRECISION = 20.0
_LEAST_STEP = 0.1
_MOST_KEPT = 24
_BINDS_UNTIL = 0.5
"""Of its weight, which is for about 2,800 votes."""


class OwnerTag(NamedTuple):
    episode_id: str
    direction: int
    """1 for more of the trait, and -1 for less."""
    tick: int
    before: float
    after: float
    """The best guess on either side of the note."""

    def binds(self, age: Age) -> bool:
        return age.kept(self.tick) > _BINDS_UNTIL

    def narrow(self, bounds: Bounds) -> Bounds:
        return bounds.model_copy(
            update={"min" if self.direction > 0 else "max": bounds.clip(self.after)}
        )


OwnerTags = dict[str, list[OwnerTag]]
"""By trait, newest first."""


def apply_tags(
    notes: OwnerTags, lesson: EpisodeUpdate, held: Mapping[str, float]
) -> dict[str, float]:
    """Gives the traits that move. An episode is one step, however many replies were tagged."""
    draw, moved = lesson.draw, {}
    for trait in draw.traits.keys() & held.keys():
        direction = _wish(lesson.after, trait)
        if direction == _wish(lesson.before, trait):
            continue
        own = notes.setdefault(trait, [])
        without = _remove(own, draw.episode_id)
        moved[trait] = held[trait] if without is None else without
        if direction:
            where = (draw.episode_id, direction, lesson.after_tick)
            moved[trait] = _add(own, *where, draw.traits[trait], moved[trait]).after
    return moved


def _wish(observations: Observations, trait: str) -> int:
    owners = (seen for name, seen in observations.items() if name.startswith(OWNER))
    total = sum(seen.notes.get(trait, 0) for seen in owners)
    return (total > 0) - (total < 0)


def _add(
    notes: list[OwnerTag], episode_id: str, direction: int, tick: int, served: float, best: float
) -> OwnerTag:
    """The step is short if it turns back, or if the reply was further out than the best guess."""
    turns_back = bool(notes) and notes[0].direction != direction
    step = _LEAST_STEP if turns_back or direction * (best - served) > 0 else STEP
    note = OwnerTag(episode_id, direction, tick, best, _stepped(best, direction * step))
    notes[:] = [note, *notes][:_MOST_KEPT]
    return note


def _remove(notes: list[OwnerTag], episode_id: str) -> float | None:
    """Gives the best guess as it would be without that note, if there was one."""
    at = next((at for at, note in enumerate(notes) if note.episode_id == episode_id), None)
    if at is None:
        return None
    best = notes.pop(at).before
    for later in reversed(range(at)):
        note = notes[later]
        notes[later] = note._replace(before=best, after=_stepped(best, note.after - note.before))
        best = notes[later].after
    return best


def _stepped(value: float, step: float) -> float:
    return Bounds().clip(round(value + step, 9))


def prior_peaks(notes: OwnerTags, settings: Mapping[str, float]) -> dict[str, float]:
    """Where the owner last said that each trait should be."""
    return {name: notes[name][0].after if notes.get(name) else x for name, x in settings.items()}


def evidence(notes: OwnerTags, names: Sequence[str], age: Age) -> Array:
    """For the agent's copies and its archetype: a usual hill, with its top where the owner said."""
    information = zeros(regression.size_for(names))
    for trait in notes.keys() & names:
        for note in notes[trait][:1]:
            for value in (note.after, CENTRE):
                slope = 2 * regression.CURVE_PRIOR.curvature * (value - note.after)
                gradient = regression.slope_at(names, trait, value)
                information += observed(gradient, slope, _PRECISION * age.kept(note.tick))
    return information
