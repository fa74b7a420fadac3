"""An experiment as its routes show it."""

from mien.models import Experiment, Side
from mien_learning.online.experiments.analysis import analyze, recommend
from mien_learning.online.experiments.collections import StoredExperiment


def to_response(run: StoredExperiment) -> Experiment:
    readings = analyze(run.plan, run.tallies)
    lifts = {reading.variant: reading.lift for reading in readings}
    sides = []
    for name, share in run.plan.shares(run.stage).items():
        totals = run.tallies.of(name)
        side = Side(
            name=name,
            share=share,
            users=totals.users,
            rated_users=totals.rated,
            rating_rate=totals.rated / totals.users if totals.users else None,
            satisfaction=round((1 + totals.reward / totals.rated) / 2, 9) if totals.rated else None,
            failed_users=totals.failed,
            lift=lifts.get(name),
        )
        sides.append(side)
    checks = [check for reading in readings for check in reading.checks()]
    results = {"sides": sides, "checks": checks, "recommendation": recommend(readings)}
    return Experiment.model_validate(dict(run.plan) | dict(run) | results, extra="ignore")
