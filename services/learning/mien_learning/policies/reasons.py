"""Saying what a version changed, and why, in a sentence that an owner understands."""

from collections.abc import Mapping

from mien.models import TraitChange
from mien_shared.wording import counted


def changes_between(before: Mapping[str, float], after: Mapping[str, float]) -> list[TraitChange]:
    return [
        TraitChange(trait=name, before=before[name], after=value)
        for name, value in after.items()
        if before.get(name, value) != value
    ]


def explain(occasion: str, changes: list[TraitChange]) -> str:
    moves = [
        f"{one.trait} {'rose' if one.after > one.before else 'fell'} "
        f"from {one.before:g} to {one.after:g}"
        for one in changes
    ]
    return f"{occasion}: {', '.join(moves) or 'no trait changed'}."


def on_feedback(new_records: int, rated_episodes: int, frozen: bool) -> str:
    taken_in = f"Took in {counted(new_records, 'new feedback record')}"
    if frozen:
        return f"{taken_in} while frozen"
    evidence = counted(rated_episodes, "rated episode")
    return f"{taken_in}, making {evidence}" if new_records else f"Looked again at {evidence}"
