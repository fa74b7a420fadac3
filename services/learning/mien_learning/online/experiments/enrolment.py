"""Entering a batch's exposures and rewards into the experiment that they belong to."""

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
    """An episode, which has missed the agent's goal until it is heard to have reached it."""


async def enrol(transaction: Transaction, news: ChangeSet) -> None:
    agent_id, sightings = news.ledger.agent_id, list(_sightings(news))
    keys = [(agent_id, one.assignment.experiment_id, one.assignment.unit) for one in sightings]
    await transaction.load(ENROLMENTS, keys)
    for sighting, key in zip(sightings, keys, strict=True):
        run, assignment = await transaction.get(EXPERIMENTS, *key[:2]), sighting.assignment
        if not (run and run.state == "running" and assignment.variant in run.branches):
            continue
        if spell := _taken_out(run, await transaction.edit(ENROLMENTS, *key), assignment):
            pins = run.branches[assignment.variant].pins
            spell.has_failed |= sighting.has_failed or _has_failed(sighting.reply, pins)
            if sighting.awaits_goal and sighting.awaits_goal not in spell.rewards:
                spell.rate(sighting.awaits_goal, -1.0)
            if sighting.rated:
                spell.rate(*sighting.rated)
            run.tallies.enter(spell, +1)
            run.review_at = transaction.now()
            transaction.put(EXPERIMENTS, run)


def _sightings(news: ChangeSet) -> Iterator[_Exposure]:
    goal = news.ledger.goal
    for reply in news.reports:
        if reply.draw and reply.draw.assignment:
            episode_id = None if goal == RATINGS else reply.draw.episode_id
            yield _Exposure(reply.draw.assignment, reply, awaits_goal=episode_id)
    for choice in news.choices:
        if choice.assignment:
            yield _Exposure(choice.assignment, has_failed=bool(choice.fault))
    for lesson in news.lessons:
        if lesson.draw.assignment:
            reached = 2 * occurrences(lesson.after).get(goal, 0) - 1
            reward = mean_reward(lesson.after) if goal == RATINGS else reached
            rated = (lesson.draw.episode_id, reward)
            yield _Exposure(lesson.draw.assignment, rated=rated)
    for _, outcome in news.outcomes:
        if outcome.assignment:
            rated = (f"{outcome.interaction_id}/{outcome.id}", outcome.reward)
            yield _Exposure(outcome.assignment, rated=rated)


def _taken_out(
    run: StoredExperiment, enrolment: Enrolment, assignment: Assignment
) -> Participation | None:
    """The spell that this belongs to, which is not in the tallies when it is returned.

    A ramp randomizes the control's users afresh. One who is already on the canary stays there for
    certain, so their later stages are no trial of it.
    """
    stage = assignment.stage
    for spell in enrolment.spells:
        if spell.stage == stage:
            run.tallies.enter(spell, -1)
            return spell
    last, passed_over = enrolment.spells[-1] if enrolment.spells else None, 0.0
    if stage > run.stage or (last and (last.side != CONTROL or last.stage > stage)):
        return None
    if last:
        passed_over = 1 - run.plan.shares(last.stage)[CONTROL]
    enrolment.spells.append(
        Participation.begin(stage, assignment.variant, run.plan.shares(stage), passed_over)
    )
    return enrolment.spells[-1]


def _has_failed(reply: InteractionState | None, pins: Pins) -> bool:
    """The gateway hides a failed route behind the next one, but the side has still failed."""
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
