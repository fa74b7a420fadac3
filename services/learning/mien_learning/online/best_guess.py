"""When the best guess moves: only on clear evidence, and then it stays until there is more."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import Field

from mien.models import TRAITS
from mien.models.base import Model
from mien.models.steering import DEFAULT_TRAIT_VALUE, Bounds
from mien_learning.online.relevance import Relevance
from mien_shared.policy.levels import STEP, around, levels_through
from mien_shared.policy.thompson import Belief

_CAUTION_BY_RELEVANCE = ((0.5, 0.65, 0.9), (1.6, 1.0, 0.5))
"""The standard deviations by which a move must gain, by the chance that its trait matters."""
_STILL_MATTERS = 0.84
"""After a fall, how sure it must be from the new ratings that style has to do with them."""

_CAUTION_AGAINST_THE_OWNER = 1.3
_NEEDED = 0.5
_RULED_OUT, _IN_DOUBT, _PROVEN = 0.2, 0.35, 0.8
"""Chances that style matters at all."""


class Findings(NamedTuple):
    """What the evidence says, at one review."""

    beliefs: dict[str, Belief]
    relevance: Relevance
    has_changed: bool
    """Some earlier evidence does not fit the latest."""
    is_falling: bool
    """Ratings have begun to fall, or have just fallen."""

    @property
    def is_unexplained(self) -> bool:
        """Ratings fell, and it is not yet known whether style had anything to do with it."""
        return self.relevance.of_style < _STILL_MATTERS if self.has_changed else self.is_falling


class BestGuess(Model):
    traits: dict[str, float] = Field(default_factory=dict)
    """Those that have left the owner's setting."""
    certainty: dict[str, float] = Field(default_factory=dict)
    """For each trait that votes moved at the last review: the chance that the move helps."""
    lessons: int | None = None
    """Since the last review. None before the first, when an inheritance may move it any way."""
    asked: dict[str, int] = Field(default_factory=dict)
    """By users' tags since the last review."""
    stepped: list[str] = Field(default_factory=list)
    """Put in place since the last review, as by an owner's tag. The next leaves them be."""
    has_lost_votes: bool = False
    is_reviewed: bool = False
    """Whether a version has been made from it."""
    is_proven: bool = False
    """It was once all but certain that style matters. Near the best values, that is hard to see."""

    def review(
        self,
        found: Findings,
        settings: Mapping[str, float],
        bounds: Mapping[str, Bounds],
        *,
        has_fallen: bool,
    ) -> dict[str, float]:
        best, self.certainty = {}, {}
        self.is_proven = found.relevance.of_style > _PROVEN or (
            self.is_proven and not self.has_lost_votes
        )

        for name, setting in settings.items():
            belief, home = found.beliefs[name], bounds[name].clip(setting)
            held = bounds[name].clip(self.traits.get(name, setting))
            if name in self.stepped:
                best[name] = held
                continue
            if held != home and self._is_groundless(found, belief.gain(home, held)[0], has_fallen):
                held = home
            best[name] = held
            matters = found.relevance.of_trait[name]
            if matters > _NEEDED and not self._must_wait(found):
                reach = 1 if self.lessons is None or self.has_lost_votes else STEP * self.lessons
                allowed = around(held, bounds[name], reach, self.asked.get(name, 0))
                caution = float(np.interp(matters, *_CAUTION_BY_RELEVANCE))
                if setting != DEFAULT_TRAIT_VALUE and held == home:
                    caution = max(caution, _CAUTION_AGAINST_THE_OWNER)
                best[name] = belief.clearly_best(held, levels_through(home, allowed), caution)
                if best[name] != held:
                    gain, doubt = belief.gain(held, best[name])
                    self.certainty[name] = matters * math.erfc(-gain / doubt / math.sqrt(2)) / 2
        self.traits = {name: value for name, value in best.items() if value != settings[name]}
        self.lessons, self.asked, self.stepped, self.has_lost_votes = 0, {}, [], False
        return best

    def place(self, traits: Mapping[str, float]) -> None:
        self.traits |= traits
        self.stepped = list({*self.stepped, *traits})

    def restore(self, traits: Mapping[str, float]) -> None:
        self.traits, self.stepped = dict(traits), [*TRAITS, *traits]

    def _must_wait(self, found: Findings) -> bool:
        return found.is_unexplained and (found.has_changed or not self.has_lost_votes)

    def _is_groundless(self, found: Findings, gain: float, has_fallen: bool) -> bool:
        """Neither the fading of evidence nor a fall in ratings is a reason to give a value up."""
        if found.has_changed or self._must_wait(found):
            return False
        if self.has_lost_votes:
            return found.relevance.of_style < _IN_DOUBT or gain < 0
        return found.relevance.of_style < _RULED_OUT and not (has_fallen or self.is_proven)
