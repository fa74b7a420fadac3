"""Adds a batch's exposures and rewards to the experiments that they belong to."""

from collections.abc import Iterator
from typing import NamedTuple

from mien.models import Assignment, Pins
from mien.models.experiments import CONTROL
from mien.models.signals import RATINGS
from mien_learning.online.evidence.change_set import ChangeSet
from mien_learning.online.evidence.observations import mean_reward, occurrences
from mien_learning.online.experiments.collections import (
    ENROLMENTS,
    EXPERIMENTS,
    Enrolment,
    StoredExperiment,
)
from mien_learning.online.experiments.statistics import Participation
from mien_shared.events.states import InteractionState
from mien_shared.infra.store import Transaction


class _Exposure(NamedTuple):
    assignment: Assignment
    reply: InteractionState | None = None
    has_failed: bool = False
    rated: tuple[str, float | None] | None = None
    awaits_goal: str | None = None
    """The id of an episode that counts as missing the agent's goal until a signal reports it."""


async def enrol(transaction: Transaction, changes: ChangeSet) -> None:
    agent_id, exposures = changes.stats.agent_id, list(_exposures(changes))
    keys = [(agent_id, one.assignment.experiment_id, one.assignment.unit) for one in exposures]
    await transaction.load(ENROLMENTS, keys)
    for exposure, key in zip(exposures, keys, strict=True):
        experiment, assignment = await transaction.get(EXPERIMENTS, *key[:2]), exposure.assignment
        if not (
            experiment
            and experiment.state == "running"
            and assignment.variant in experiment.branches
        ):
            continue
        if participation := _detach_participation(
            experiment, await transaction.edit(ENROLMENTS, *key), assignment
        ):
            pins = experiment.branches[assignment.variant].pins
            participation.has_failed |= exposure.has_failed or _has_failed(exposure.reply, pins)
            if exposure.awaits_goal and exposure.awaits_goal not in participation.rewards:
                participation.rate(exposure.awaits_goal, -1.0)
            if exposure.rated:
                participation.rate(*exposure.rated)
            experiment.statistics.add(participation, +1)
            experiment.review_at = transaction.now()
            transaction.put(EXPERIMENTS, experiment)


def _exposures(changes: ChangeSet) -> Iterator[_Exposure]:
    goal = changes.stats.goal
    for reply in changes.reports:
        if reply.draw and reply.draw.assignment:
            episode_id = None if goal == RATINGS else reply.draw.episode_id
            yield _Exposure(reply.draw.assignment, reply, awaits_goal=episode_id)
    for choice in changes.choices:
        if choice.assignment:
            yield _Exposure(choice.assignment, has_failed=bool(choice.fault))
    for update in changes.updates:
        if update.draw.assignment:
            reached = 2 * occurrences(update.after).get(goal, 0) - 1
            reward = mean_reward(update.after) if goal == RATINGS else reached
            rated = (update.draw.episode_id, reward)
            yield _Exposure(update.draw.assignment, rated=rated)
    for _, outcome in changes.outcomes:
        if outcome.assignment:
            rated = (f"{outcome.interaction_id}/{outcome.id}", outcome.reward)
            yield _Exposure(outcome.assignment, rated=rated)


def _detach_participation(
    experiment: StoredExperiment, enrolment: Enrolment, assignment: Assignment
) -> Participation | None:
    """Returns the assignment's participation, subtracted from the statistics so it can change.

    A ramp randomizes the control's users afresh. One who is already on the canary stays there for
    certain, so their later stages are no trial of it.
    """
    stage = assignment.stage
    for participation in enrolment.participations:
        if participation.stage == stage:
            experiment.statistics.add(participation, -1)
            return participation
    last, passed_over = enrolment.participations[-1] if enrolment.participations else None, 0.0
    if stage > experiment.stage or (last and (last.side != CONTROL or last.stage > stage)):
        return None
    if last:
        passed_over = 1 - experiment.plan.shares(last.stage)[CONTROL]
    enrolment.participations.append(
        Participation.begin(stage, assignment.variant, experiment.plan.shares(stage), passed_over)
    )
    return enrolment.participations[-1]


def _has_failed(reply: InteractionState | None, pins: Pins) -> bool:
    """Whether the side was not served as planned.

    The gateway hides a failed route behind the next one, but the side has still failed.
    """
    if reply is None:
        return False
    route, used = pins.route, reply.completion
    is_rerouted = bool(
        route
        and used
        and (route.provider != used.provider or route.model not in (None, used.model))
    )
    is_reworded = pins.rule_set not in (None, reply.rule_set)
    return reply.ending in ("failed", "cut") or is_rerouted or is_reworded
