"""Maps feedback tags, such as `too_long`, to the direction in which a trait should move."""

import re
from collections.abc import Iterable

_TRAIT_TAGS: dict[str, tuple[str, int]] = {
    "too_long": ("verbosity", -1),
    "too_verbose": ("verbosity", -1),
    "too_short": ("verbosity", +1),
    "too_formal": ("formality", -1),
    "too_casual": ("formality", +1),
    "too_informal": ("formality", +1),
    "too_blunt": ("directness", -1),
    "too_direct": ("directness", -1),
    "too_vague": ("directness", +1),
    "too_emotional": ("empathy", -1),
    "too_cold": ("empathy", +1),
    "too_silly": ("humor", -1),
    "too_serious": ("humor", +1),
    "too_many_questions": ("curiosity", -1),
    "too_few_questions": ("curiosity", +1),
}
_MORE_OR_LESS = re.compile(r"(more|less)_([a-z][a-z0-9_]{0,39})")


def tag_name(spelling: str) -> str:
    """Normalizes a tag, so `Too long` and `too-long` are both `too_long`."""
    return re.sub(r"[\s-]+", "_", spelling.strip().casefold())


def tag_directions(tags: Iterable[str]) -> dict[str, int]:
    """Returns 1 for each trait that the tags ask for more of, and -1 for less.

    Tags that disagree cancel.
    """
    asked: dict[str, set[int]] = {}
    for spelling in map(tag_name, tags):
        if match := _MORE_OR_LESS.fullmatch(spelling):
            asked.setdefault(match[2], set()).add(1 if match[1] == "more" else -1)
        elif spelling in _TRAIT_TAGS:
            trait, direction = _TRAIT_TAGS[spelling]
            asked.setdefault(trait, set()).add(direction)
    return {trait: sum(directions) for trait, directions in asked.items() if sum(directions)}
