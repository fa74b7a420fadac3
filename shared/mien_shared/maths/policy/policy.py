"""A policy version, with all that is needed to serve it."""

import hashlib

from pydantic import Field

from mien.models import ActionPolicy, AdapterPin, Pins, PolicyVersion, Route
from mien.models.base import AgentId, Id, Model, Name, Unit
from mien_shared.maths.policy.thompson import Belief

HOLDOUT = "holdout"
LEARNED = "learned"
UNSTYLED = "unstyled"
"""The arm of a call that got no style, such as one whose answer a program reads."""


class Arm(Model):
    """A share of episodes, and the distribution of the traits that they are served."""

    name: Id
    share: float = Field(gt=0, le=1)
    traits: dict[str, Unit] | None = None
    """Its best guess. None serves the owner's settings."""
    action_policy: ActionPolicy | None = None
    beliefs: dict[str, Belief] = Field(default_factory=dict)
    """What it explores by."""
    spread: float = Field(default=1.0, ge=0.01, le=10)
    explored_share: Unit = 0.0
    """Of its episodes. The rest get the best guess."""
    asked: dict[str, int] = Field(default_factory=dict)
    """The way that the owner's tags last moved a trait. Exploring never goes back on that."""
    caution: float = Field(default=0.0, ge=0, le=10)
    """How many standard deviations clear a user's ratings must be to move their own best guess."""
    is_personal: bool = False
    """Whether a user's own taste applies."""


class Branch(Model):
    """One side of an experiment, as it is served."""

    name: Name
    share: Unit
    pins: Pins
    arm: Arm | None = None
    """Takes the place of the policy's own arms."""


class Split(Model):
    """An experiment's division of users."""

    experiment_id: Id
    stage: int = 0
    branches: list[Branch] = Field(min_length=2)
    """The control is last, so that ramping up moves users out of it and never back."""

    def branch_of(self, unit: str) -> Branch:
        digest = hashlib.blake2b(f"{self.experiment_id}\n{unit}".encode(), digest_size=8).digest()
        point = int.from_bytes(digest) / 2**64
        for branch in self.branches:
            if (point := point - branch.share) < 0:
                break
        return branch

    def bears_on(self, choice: str | None) -> bool:
        """Whether its sides differ in this choice or, given None, in how replies are made."""
        served = [
            each.pins.choice_models.get(choice)
            if choice
            else (each.arm, each.pins.rule_set, each.pins.route)
            for each in self.branches
        ]
        return any(other != served[0] for other in served)


class Policy(PolicyVersion):
    agent_id: AgentId
    generation: int = Field(ge=1)
    arms: list[Arm] = Field(min_length=1)
    split: Split | None = None
    past_day: dict[str, tuple[Unit, Unit]] = Field(default_factory=dict)
    """Each trait's lowest and highest best guess, which a daily limit is measured from."""
    episodes_since: int = 0
    """Episodes drawn from a version before this one are over."""
    conversations_since: dict[str, int] = Field(default_factory=dict)
    """The same, for each of the few conversations that the owner rated last."""

    @property
    def every_sides_pins(self) -> list[Pins]:
        return [self.pins, *(each.pins for each in (self.split.branches if self.split else ()))]

    @property
    def adapters(self) -> list[tuple[AdapterPin, Route]]:
        """Those that anyone may be served."""
        sides = self.every_sides_pins
        return [(pins.adapter, pins.route) for pins in sides if pins.adapter and pins.route]

    def ends_episode(self, conversation_id: str, drawn_from_version: int) -> bool:
        since = max(self.episodes_since, self.conversations_since.get(conversation_id, 0))
        return drawn_from_version < since
