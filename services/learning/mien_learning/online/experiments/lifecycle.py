"""An experiment's life. Each step is a version of the agent's policy, in the same transaction."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Literal

from mien.models import Change, NewExperiment, Pins
from mien.models.experiments import CONTROL
from mien_learning.online.activity.alerts import raise_alert
from mien_learning.online.experiments.analysis import analyze, recommend
from mien_learning.online.experiments.collections import EXPERIMENTS, StoredExperiment
from mien_learning.online.policies.contents import Guess
from mien_learning.online.policies.publisher import Publisher
from mien_shared.infra.store import Transaction, Writer, fetch_due
from mien_shared.maths.policy.policy import Arm, Branch, Split
from mien_shared.problems import Problem

_REVIEW_AT_LEAST_EVERY = timedelta(seconds=10)
_REVIEWS_A_STEP = 50


def changes_in(plan: NewExperiment) -> dict[str, Change]:
    return {**{variant.name: variant for variant in plan.variants}, CONTROL: plan.control}


def check_is_free(agent: Publisher) -> None:
    if agent.profile.autonomy == "off":
        raise Problem(409, "autonomy: it is off, so only the owner's settings can be served")
    if agent.split:
        raise Problem(
            409, f"agentId: {agent.split.experiment_id} is running. Stop or promote it first"
        )


async def start(
    agent: Publisher, plan: NewExperiment, pins: Mapping[str, Pins]
) -> StoredExperiment:
    """`pins` are what each side names, with its models found in the registry."""
    assert plan.id
    transaction, agent_id = agent.transaction, agent.ledger.agent_id
    if earlier := await transaction.get(EXPERIMENTS, agent_id, plan.id):
        if earlier.plan != plan:
            raise Problem(409, f"id: {plan.id} is another experiment's. Choose a new one")
        return earlier
    check_is_free(agent)
    branches = {
        name: await _branch(agent, name, change, pins[name])
        for name, change in changes_in(plan).items()
    }
    control = branches[CONTROL]
    for variant in plan.variants:
        if (branches[variant.name].arm, branches[variant.name].pins) == (control.arm, control.pins):
            raise Problem(422, f"variants: {variant.name} would be served just what the control is")
    now = transaction.now()
    run = StoredExperiment(
        agent_id=agent_id, id=plan.id, plan=plan, branches=branches, started_at=now, review_at=now
    )
    transaction.put(EXPERIMENTS, run)
    _serve(agent, run, f"Started the {plan.kind} {run.id}")
    return run


async def _branch(agent: Publisher, name: str, change: Change, named: Pins) -> Branch:
    arm, pins = None, agent.pins
    if change.policy_version is not None:
        guess, pins = await agent.recall(change.policy_version)
        arm = Arm(
            name=f"version {change.policy_version}",
            share=1,
            traits=guess.traits,
            action_policy=guess.actions,
        )
    return Branch(name=name, share=0, pins=pins.under(named), arm=arm)


def _serve(agent: Publisher, run: StoredExperiment, occasion: str) -> None:
    shares = run.plan.shares(run.stage)
    branches = [run.branches[name].model_copy(update={"share": shares[name]}) for name in shares]
    agent.split = Split(experiment_id=run.id, stage=run.stage, branches=branches)
    sides = ", ".join(f"{name} at {share:.0%}" for name, share in shares.items())
    agent.republish("experiment", f"{occasion}, with {sides}")


def is_served(agent: Publisher, run: StoredExperiment) -> bool:
    return agent.split is not None and agent.split.experiment_id == run.id


def promote(agent: Publisher, run: StoredExperiment, side: str, why: str) -> None:
    """A policy version that wins is held, as after a rollback, until learning is resumed."""
    branch, held = run.branches[side], None
    if branch.arm and branch.arm.traits and branch.arm.action_policy:
        held = Guess(branch.arm.traits, branch.arm.action_policy).bounded(agent.profile)
    agent.pins, agent.split = branch.pins, None
    _close(agent, run, "promoted", f"Promoted {side} of {run.id}, since {why}")
    agent.republish("promotion", run.outcome or "", held)


def stop(agent: Publisher, run: StoredExperiment, why: str) -> None:
    is_canary = run.plan.kind == "canary"
    verb = "Rolled back" if is_canary else "Stopped"
    _close(agent, run, "rolled_back" if is_canary else "stopped", f"{verb} {run.id}, since {why}")
    if is_served(agent, run):
        agent.split = None
        agent.republish("experiment", run.outcome or "")
        if is_canary:
            raise_alert(agent.transaction, agent.pulse, "rollback", run.outcome or "")


def _close(
    agent: Publisher,
    run: StoredExperiment,
    state: Literal["promoted", "stopped", "rolled_back"],
    outcome: str,
) -> None:
    run.state, run.outcome = state, outcome
    run.ended_at, run.review_at = agent.transaction.now(), None
    agent.transaction.put(EXPERIMENTS, run)


async def review_running(writer: Writer) -> bool:
    """Look at the experiments that have news or are due a look, and say if there may be more."""
    due = await fetch_due(
        writer.store, EXPERIMENTS, "review", writer.clock(), limit=_REVIEWS_A_STEP
    )
    for run in due:
        await writer.run(partial(_review, run.agent_id, run.id))
    return len(due) == _REVIEWS_A_STEP


async def _review(agent_id: str, id_: str, transaction: Transaction) -> None:
    agent, run = (
        await Publisher.of(transaction, agent_id),
        await transaction.get(EXPERIMENTS, agent_id, id_),
    )
    if not (agent and run and run.state == "running"):
        return
    run.review_at = transaction.now() + _REVIEW_AT_LEAST_EVERY
    transaction.put(EXPERIMENTS, run)
    if not is_served(agent, run):
        stop(agent, run, "the agent was rolled back, turned off or deleted")
    elif run.plan.kind == "canary":
        _steer_canary(agent, run)


def _steer_canary(agent: Publisher, run: StoredExperiment) -> None:
    plan, (reading,) = run.plan, analyze(run.plan, run.tallies)
    advice = recommend([reading])
    rated = run.tallies.of(reading.variant).rated_by_stage.get(run.stage, 0)
    has_served_stage = rated >= plan.users_per_stage and not reading.looks_worse
    is_last_stage = run.stage == len(plan.ramp) - 1
    is_out_of_time = agent.transaction.now() >= run.started_at + timedelta(days=plan.most_days)
    if advice.action == "stop":
        stop(agent, run, advice.reason)
    elif advice.action == "promote" and ((is_last_stage and has_served_stage) or is_out_of_time):
        promote(agent, run, reading.variant, advice.reason)
    elif is_out_of_time:
        stop(agent, run, f"{plan.most_days:g} days did not show it to be better: {advice.reason}")
    elif has_served_stage and not is_last_stage:
        run.stage += 1
        _serve(agent, run, f"Ramped up the canary {run.id}")
