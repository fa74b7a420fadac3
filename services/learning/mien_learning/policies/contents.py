"""What a policy serves: from the learner, from the owner's settings, or from an old version."""

from typing import NamedTuple

from mien.models import ActionPolicy, Exploration
from mien_learning.evidence.ledger import Profile
from mien_learning.online.traits import TraitModel
from mien_shared.policy.draws import within
from mien_shared.policy.levels import UNBOUNDED, levels_through
from mien_shared.policy.policy import FIRST_EPSILON, HOLDOUT, LEARNED, Arm, Policy

HOLDOUT_SHARE = 0.05
SPREAD = 0.5
"""Thompson sampling at the posterior's full spread explores for longer than it pays to."""
SETTLED_EPSILON = 0.05
SETTLED_AFTER_INTERACTIONS = 100


class Contents(NamedTuple):
    traits: dict[str, float]
    arms: list[Arm]
    action_policy: ActionPolicy
    exploration: Exploration


def exploration_after(interactions: int) -> Exploration:
    settled = interactions >= SETTLED_AFTER_INTERACTIONS
    return Exploration(epsilon=SETTLED_EPSILON if settled else FIRST_EPSILON)


def learned(profile: Profile, model: TraitModel, interactions: int) -> Contents:
    beliefs = model.regression().beliefs(profile.traits)
    traits = {}
    for name, belief in beliefs.items():
        levels = levels_through(profile.traits[name], profile.bounds.get(name, UNBOUNDED))
        traits[name] = min((abs(level - belief.peak), level) for level in levels)[1]
    arms = [
        Arm(name=HOLDOUT, share=HOLDOUT_SHARE),
        Arm(name=LEARNED, share=1 - HOLDOUT_SHARE, beliefs=beliefs, spread=SPREAD),
    ]
    return Contents(traits, arms, profile.action_policy, exploration_after(interactions))


def owners_settings(profile: Profile) -> Contents:
    traits = within(profile.bounds, profile.traits)
    arms = [Arm(name=HOLDOUT, share=1)]
    return Contents(traits, arms, profile.action_policy, Exploration(epsilon=0))


def as_in(policy: Policy, profile: Profile) -> Contents:
    if not any(arm.beliefs for arm in policy.arms):
        return owners_settings(profile)
    traits = within(profile.bounds, policy.traits)
    return Contents(traits, policy.arms, profile.action_policy, policy.exploration)
