"""One rater of one agent: their evidence, and how far they may differ from everyone else.

A rater is a random effect on the agent's coefficients. That gives a regular their own taste and
anyone a bounded say. The effect's variance is fitted too, as in a Student-t model, so that the
further a rater is from the rest, the less they move the agent.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from pydantic import Field

from mien.models.base import Model
from mien_learning.online.evidence.baselines import Trial
from mien_learning.online.evidence.judgements import OWNER, USER
from mien_learning.online.style import actions, regression
from mien_learning.online.style.holdout import Stakes
from mien_learning.online.style.information import (
    Array,
    Information,
    from_moments,
    marginalize,
    moments,
    resized,
    zeros,
)
from mien_shared.infra.store import Collection
from mien_shared.maths.policy.tastes import Taste

_MOOD, _SLOPE, _CURVATURE = 0.35, 0.6, 0.35
_OWNERS_SHARE = 0.15
"""The owner speaks for the agent, so has little taste apart from it."""
_USERS_ACTION_WEIGHT, _OWNERS_ACTION_WEIGHT = 3.0, 30.0


def default_variances(names: Sequence[str]) -> Array:
    return _usual_leeway(tuple(names)).copy()


@lru_cache
def _usual_leeway(names: tuple[str, ...]) -> Array:
    return regression.variances(names, _MOOD, _SLOPE, _CURVATURE)


class Rater(Model):
    agent_id: str
    name: str
    generation: int
    tick: int = 0
    """When `by_epoch` and `action_sums` were last brought up to date."""
    by_epoch: dict[int, Information] = Field(default_factory=dict)
    leeway: list[float] = Field(default_factory=list)
    """The variances of their effect. Empty while they are the usual ones."""
    dissent: list[tuple[float, float]] = Field(default_factory=list)
    """For each coefficient: their effect squared, and how well it is known, from 0 to 1."""
    log_factor_of_taste: float = 0.0
    """The evidence that their ratings depend on style. It is 0 until they have rated twice."""
    action_sums: actions.Sums = Field(default_factory=dict)
    trial: Trial | None = None
    stakes: Stakes = Field(default_factory=dict)
    """Their part in the harm test."""

    episodes: int = 0
    notes: dict[str, int] = Field(default_factory=dict)
    forgotten_at: int = -1
    """The tick when their taste was last deleted. `episodes` and `notes` count from then."""
    since_forgotten: Information | None = None
    taste_revision: int = 0

    @property
    def is_owner(self) -> bool:
        return self.name.startswith(OWNER)

    @property
    def user_id(self) -> str | None:
        return self.name.removeprefix(USER) if self.name.startswith(USER) else None

    @property
    def has_taste(self) -> bool:
        return self.user_id is not None and (self.episodes > 1 or any(self.notes.values()))

    def variances(self, names: Sequence[str]) -> Array:
        usual = default_variances(names)
        if self.is_owner:
            usual[1:] *= _OWNERS_SHARE**2
        usual[: len(self.leeway)] = self.leeway
        return usual

    def says(self, names: Sequence[str]) -> dict[int, Array]:
        """What their evidence says about the agent, in each epoch."""
        size, variances = regression.size_for(names), self.variances(names)
        return {at: marginalize(resized(own, size), variances) for at, own in self.by_epoch.items()}

    def say_in_actions(self) -> actions.Sums:
        most = _OWNERS_ACTION_WEIGHT if self.is_owner else _USERS_ACTION_WEIGHT
        return actions.bounded(self.action_sums, most)

    def forget_taste(self, tick: int) -> None:
        self.forgotten_at, self.since_forgotten, self.episodes, self.notes = tick, zeros(1), 0, {}

    def taste(self, names: Sequence[str], posterior: Array, kept: float) -> dict[str, Taste]:
        """Their evidence trait by trait, given what is believed of the other traits."""
        size = len(posterior)
        own = sum((resized(each, size) for each in self.by_epoch.values()), zeros(size))
        own = own if self.since_forgotten is None else self.since_forgotten
        leeway = self.variances(names)
        mean, covariance = moments(posterior)
        covariance = covariance + np.diag(leeway)
        expected = from_moments(mean, covariance)
        own_mean, own_covariance = moments(expected + kept * resized(own, len(mean)))
        tastes = {}
        for index, name in enumerate(names):
            at = regression.block(index)
            gained = from_moments(own_mean[at], own_covariance[at, at])
            gained -= from_moments(mean[at], covariance[at, at])
            (for_slope, a, b), (for_curvature, _, d) = gained.tolist()
            slope_leeway, curvature_leeway = leeway[at].tolist()
            tastes[name] = Taste(slope_leeway, curvature_leeway, for_slope, for_curvature, a, b, d)
        return tastes


RATERS = Collection(
    "learning_raters",
    Rater,
    key=("agent_id", "name"),
    holds="projection",
    agent_field="agent_id",
    user_field="user_id",
)
