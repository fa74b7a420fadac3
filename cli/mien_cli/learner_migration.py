"""Migrates learners from format 1, whose evidence was one sum that an alarm could discard.

That sum becomes the first epoch. Its votes were measured from 0 and not from a running mean, so a
second epoch is opened for new ones. What the agent was serving becomes its best guess.
"""

from dataclasses import replace

from pydantic import Field

from mien_learning.online.evidence.baselines import Baseline, EpisodeBaselines
from mien_learning.online.evidence.targets import EPISODES, Episode
from mien_learning.online.policies.collections import POLICY_HEADS, PolicyHead
from mien_learning.online.policies.contents import learned_guess_of
from mien_learning.online.style.best_guess import BestGuess
from mien_learning.online.style.decay import Age
from mien_learning.online.style.epochs import Epoch
from mien_learning.online.style.goal_metrics import GoalMetrics
from mien_learning.online.style.harm_test import HarmTest
from mien_learning.online.style.information import Information
from mien_learning.online.style.learner import LEARNERS, Learner
from mien_learning.online.style.lift import LiftEstimate
from mien_learning.online.style.owner_tags import OwnerTag
from mien_learning.online.style.raters import RATERS, Rater
from mien_shared.infra.store import Transaction

_FROM_ZERO = Baseline(reward=0.0, precision=1 / 0.65, features=[])
_DISCARDED = -1


class _OldAge(Age):
    stale_before: int = Field(default=0, exclude=True)


class _OldLearner(Learner):
    age: _OldAge = Field(default_factory=_OldAge)
    evidence: Information | None = Field(default=None, exclude=True)
    old_tags: dict[str, list[tuple[str, float, int, int, float]]] = Field(
        default={}, exclude=True, alias="notes"
    )
    harm: HarmTest = Field(default_factory=HarmTest, exclude=True)
    lift: LiftEstimate = Field(default_factory=LiftEstimate, exclude=True)


class _OldRater(Rater):
    evidence: Information | None = Field(default=None, exclude=True)


OLD_LEARNERS = replace(LEARNERS, model=_OldLearner)
OLD_RATERS = replace(RATERS, model=_OldRater)


async def _old_learner(transaction: Transaction, agent_id: str) -> _OldLearner | None:
    learner = await transaction.get(OLD_LEARNERS, agent_id)
    return learner if isinstance(learner, _OldLearner) and learner.evidence is not None else None


async def upgrade_episode(transaction: Transaction, episode: Episode) -> None:
    if episode.rater_totals and (learner := await _old_learner(transaction, episode.agent_id)):
        episode.baselines = EpisodeBaselines(
            epoch=_DISCARDED if episode.tick < learner.age.stale_before else 0,
            by_kind={"people": _FROM_ZERO, "signals": _FROM_ZERO},
        )
        transaction.put(EPISODES, episode)


async def upgrade_rater(transaction: Transaction, rater: Rater) -> None:
    assert isinstance(rater, _OldRater)
    if rater.evidence is None or not (learner := await _old_learner(transaction, rater.agent_id)):
        return
    if rater.tick < learner.age.stale_before:
        rater.effect_variances, rater.dispersion_terms = [], []
    elif rater.evidence.any():
        rater.by_epoch = {0: rater.evidence}
    transaction.put(OLD_RATERS, rater)


async def upgrade_learner(transaction: Transaction, learner: Learner) -> None:
    assert isinstance(learner, _OldLearner)
    if learner.evidence is None:
        return
    first = Epoch(evidence=learner.evidence, votes=learner.rated_episodes)
    learner.epochs = [first, Epoch(number=1)]
    learner.metrics = GoalMetrics(harm=learner.harm, by_ratings=learner.lift)
    head = await transaction.get(POLICY_HEADS, learner.agent_id)
    if head and head.policy.generation == learner.generation:
        held, learned = learned_guess_of(head.policy).traits, head.counters.learned or {}
        learner.best = BestGuess(
            traits=learned, proven_in=head.counters.proven_in, updates=0, is_reviewed=True
        )
        learner.owner_tags = {
            trait: [
                OwnerTag(
                    origin.partition("/")[0],
                    1 if direction > 0 else -1,
                    tick,
                    held[trait],
                    held[trait],
                )
                for origin, _, direction, tick, _ in learner.old_tags[trait]
            ]
            for trait in learner.old_tags.keys() & learned.keys()
        }
        head.counters.epoch, head.counters.owner_tags = 1, learner.owner_tags
        transaction.put(POLICY_HEADS, head)
    transaction.put(OLD_LEARNERS, learner)


async def upgrade_policy_head(transaction: Transaction, head: PolicyHead) -> None:
    """Fills in the learned traits, since a backup has this row and no learner.

    A frozen agent's served traits are not what it learned, so they are left out.
    """
    if head.counters.learned is None:
        held = {} if head.policy.frozen else learned_guess_of(head.policy).traits
        head.counters.learned = {k: x for k, x in held.items() if x != head.profile.traits.get(k)}
        # Without this, a trait whose evidence falls short of today's bar would be given up.
        head.counters.proven_in = 0 if head.counters.learned else None
        transaction.put(POLICY_HEADS, head)
