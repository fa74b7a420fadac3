"""Combines the estimators into a policy's evaluation, or a comparison of two policies."""

from dataclasses import dataclass

import numpy as np

from mien.models import Comparison, PolicyEvaluation
from mien_learning.offline.evaluation import choices
from mien_learning.offline.evaluation.choices import ChoiceLogs
from mien_learning.offline.evaluation.classification import classify
from mien_learning.offline.evaluation.episodes import EpisodeLogs
from mien_learning.offline.evaluation.off_policy import LoggedSamples, estimate
from mien_learning.offline.evaluation.significance import compare, means_by_unit, split_units
from mien_shared.maths.policy.draws import TraitDistribution

AnyLogs = ChoiceLogs | EpisodeLogs

_FEWEST_USERS = 30


@dataclass(frozen=True)
class Subject:
    """A policy to evaluate, with its name and any caveats to show."""

    name: str
    policy: choices.Policy | TraitDistribution | None
    """None means the policy that made the logs."""
    notes: tuple[str, ...] = ()

    def replay(self, logs: AnyLogs) -> LoggedSamples:
        if self.policy is None:
            return LoggedSamples(
                logs.rewards, np.ones(len(logs.rewards)), logs.rewards, logs.rewards
            )
        if isinstance(self.policy, TraitDistribution):
            assert isinstance(logs, EpisodeLogs)
            return logs.replay(self.policy)
        assert isinstance(logs, ChoiceLogs)
        return logs.replay(self.policy)


def assess(logs: AnyLogs, subject: Subject) -> PolicyEvaluation:
    replay = subject.replay(logs)
    off_policy, notes = estimate(replay), list(subject.notes)
    classification = gain = None
    if isinstance(logs, ChoiceLogs):
        policy = subject.policy
        picks = (
            logs.first_picks(policy)
            if callable(policy)
            else [one.chosen[0].id for one in logs.logs]
        )
        classification = classify(logs.logs, picks)
        if all(log.fallback for log in logs.logs):
            replays = {"the fallback": logs.replay(choices.fallback), "this policy": replay}
            against = _compare(logs, list(replays.items()))
            gain = against.difference
            notes += against.notes if gain else [f"No gain is given. {against.recommendation}"]
        else:
            notes.append("No gain is given, since not every log has a fallback.")
    return PolicyEvaluation(
        policy=subject.name,
        mean_reward=off_policy.doubly_robust if off_policy.can_tell else None,
        logged_reward=logs.rewards.mean(),
        off_policy=off_policy,
        classification=classification,
        gain_over_fallback=gain,
        notes=notes,
    )


def contrast(logs: AnyLogs, a: Subject, b: Subject, split_seed: int | None) -> Comparison:
    comparison = _compare(logs, [(one.name, one.replay(logs)) for one in (a, b)], split_seed)
    comparison.notes += dict.fromkeys([*a.notes, *b.notes])
    return comparison


def _compare(
    logs: AnyLogs, replays: list[tuple[str, LoggedSamples]], split_seed: int | None = None
) -> Comparison:
    units, notes = logs.units, []
    if len(set(units)) < min(_FEWEST_USERS, len(units)):
        notes.append(
            f"With under {_FEWEST_USERS} users, each log is a unit, so it holds for just them."
        )
        units = [str(at) for at in range(len(units))]
    doubts = [f"for {name}, {why}" for name, replay in replays if (why := estimate(replay).why_not)]
    a, b = (means_by_unit(units, replay.scores) for _, replay in replays)
    sides = (a, b) if split_seed is None else split_units(a, b, split_seed)
    comparison = compare((replays[0][0], replays[1][0]), *sides, next(iter(doubts), None))
    for side in (comparison.a, comparison.b):  # a doubly robust mean can overshoot
        side.mean_reward = min(max(side.mean_reward, -1), 1)
    comparison.notes += notes
    return comparison
