"""A policy as it is served: under the agent's settings as they are now, which always win."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from random import Random
from types import MappingProxyType
from typing import NamedTuple

from mien.models import ActionPolicy, Assignment, Draw, Pins
from mien.models.steering import DEFAULT_TRAIT_VALUE
from mien_shared.policy.bounds import (
    Governed,
    TraitBounds,
    Traits,
    actions_within,
    as_ranges,
    hard_bounds,
    near,
    within,
)
from mien_shared.policy.draws import TraitDistribution
from mien_shared.policy.levels import around
from mien_shared.policy.policy import HOLDOUT, Arm, Policy
from mien_shared.policy.tastes import Taste, personal_belief, personal_best
from mien_shared.policy.thompson import Belief

Tastes = Sequence[tuple[Mapping[str, Taste], float]]
"""What is known of a user, each with its weight."""

Notes = Mapping[str, int]
"""By trait: tags that ask for more, less those that ask for less."""

_SPREAD_AT_A_SETTING = 0.55
"""An owner who has set a trait is often right, so it is varied only enough to show if not."""
_NO_NOTES: Notes = MappingProxyType({})
_SETTINGS_ONLY = [Arm(name=HOLDOUT, share=1)]


class Drawn(NamedTuple):
    traits: Traits
    probability: float
    """Of these traits, given the arm."""
    holdout_share: float
    best_guess: Traits


class ServedArm:
    def __init__(self, agent: Governed, policy: Policy | None, arm: Arm) -> None:
        self.name, self.share = arm.name, arm.share
        self.is_personal = arm.is_personal and agent.autonomy == "auto"
        self.actions: ActionPolicy = actions_within(agent, arm.action_policy or agent.action_policy)
        self.bounds: TraitBounds = hard_bounds(agent)
        if policy and arm.traits:
            past_day = as_ranges(agent.traits | arm.traits) | policy.past_day
            self.bounds = near(self.bounds, past_day, agent.max_daily_change)

        self.best = within(self.bounds, arm.traits or {}, agent.traits)
        self._arm = arm
        self._spreads = {
            name: _SPREAD_AT_A_SETTING
            if DEFAULT_TRAIT_VALUE != setting == self.best[name]
            else arm.spread
            for name, setting in agent.traits.items()
        }
        self._explores = agent.exploration.enabled and arm.explored_share > 0
        self._epsilon = policy.exploration.epsilon if policy else 0.0

    def distribution(self, tastes: Tastes = (), notes: Notes = _NO_NOTES) -> TraitDistribution:
        if not (tastes and self.is_personal):
            return self._for_strangers
        beliefs, best = {}, dict(self.best)
        for name in best.keys() & self._arm.beliefs.keys():
            known = [(taste[name], weight) for taste, weight in tastes if name in taste]
            shared = self._arm.beliefs[name]
            beliefs[name] = personal_belief(shared, known)
            own, tags = beliefs[name], notes.get(name, 0)
            if tags:  # a tag is a step from what is served, whatever the agent suspects
                own = personal_belief(shared.peaking_at(best[name]), known)
            best[name] = personal_best(own, best[name], self.bounds[name], tags, self._arm.caution)
        return self._around(best, beliefs, self._arm.asked | dict(notes))

    @cached_property
    def _for_strangers(self) -> TraitDistribution:
        return self._around(self.best, self._arm.beliefs, self._arm.asked)

    def _around(self, best: Traits, beliefs: dict[str, Belief], asked: Notes) -> TraitDistribution:
        arm, explored = self._arm, beliefs if self._explores else {}
        bounds = {
            name: around(best[name], self.bounds[name], direction=asked.get(name, 0))
            for name in explored.keys() & best.keys()
        }
        share = arm.explored_share if explored else 0.0
        return TraitDistribution(best, bounds, explored, self._spreads, self._epsilon, share)

    def allows(self, draw: Draw) -> bool:
        traits = draw.traits
        is_users_best_guess = self.is_personal and draw.probability == 1
        if not self._arm.beliefs or not (self._explores or is_users_best_guess):
            return traits == self.best
        return traits.keys() == self.best.keys() and within(self.bounds, traits, traits) == traits


class Treatment(NamedTuple):
    """What one user is served."""

    pins: Pins
    assignment: Assignment | None = None
    arm: ServedArm | None = None


def unit_of(user_id: str | None, conversation_id: str) -> str:
    return f"user:{user_id}" if user_id else f"conversation:{conversation_id}"


class Server:
    """Draws episodes for one agent."""

    def __init__(self, agent: Governed, policy: Policy | None) -> None:
        heeded = policy if agent.autonomy != "off" else None
        arms = heeded.arms if heeded else _SETTINGS_ONLY
        self.pins = heeded.pins if heeded else Pins()
        self.split = heeded.split if heeded else None
        self._branch_arms = {
            each.name: ServedArm(agent, None, each.arm)
            for each in (self.split.branches if self.split else ())
            if each.arm
        }
        self._arms = {arm.name: ServedArm(agent, policy, arm) for arm in arms}
        self.main = max(self._arms.values(), key=lambda arm: (arm.share, arm.name != HOLDOUT))
        """The arm that most episodes get. Its best guess is the agent's."""
        self._settings = ServedArm(agent, None, _SETTINGS_ONLY[0])

    def treat(self, unit: str, choice: str | None = None) -> Treatment:
        """For a reply, or for the choice of this name."""
        if not (self.split and self.split.bears_on(choice)):
            return Treatment(self.pins)
        split, branch = self.split, self.split.branch_of(unit)
        assignment = Assignment(
            experiment_id=split.experiment_id, variant=branch.name, unit=unit, stage=split.stage
        )
        return Treatment(branch.pins, assignment, self._branch_arms.get(branch.name))

    def draw(
        self,
        random: Random,
        tastes: Tastes = (),
        notes: Notes = _NO_NOTES,
        *,
        is_owner: bool = False,
        only: ServedArm | None = None,
    ) -> tuple[ServedArm, Drawn]:
        """The owner is never in the holdout, or their notes might seem to do nothing."""
        arms = [only or self.main] if only or is_owner else list(self._arms.values())
        (arm,) = random.choices(arms, [each.share for each in arms])
        distribution = arm.distribution(tastes, notes)
        traits = distribution.sample(random)
        held_out = sum(each.share for each in arms if each.name == HOLDOUT)
        holdout_share = held_out / sum(each.share for each in arms)
        probability = min(distribution.probability(traits), 1.0)
        departed = {name: best for name, best in distribution.best.items() if best != traits[name]}
        return arm, Drawn(traits, probability, holdout_share, departed)

    def arm_of(self, draw: Draw) -> ServedArm | None:
        """The arm that goes on serving a running episode, if its traits are still allowed."""

        arm = self._settings if draw.arm == HOLDOUT else self._arms.get(draw.arm)
        if draw.assignment:
            arm = self._branch_arms.get(draw.assignment.variant, arm)
        return arm if arm and arm.allows(draw) else None
