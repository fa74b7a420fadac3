"""Converts a stored experiment to the API's model, with its analysis."""

from mien.models import Experiment, Side
from mien_learning.online.experiments.analysis import analyze, recommend
from mien_learning.online.experiments.collections import StoredExperiment


def to_response(experiment: StoredExperiment) -> Experiment:
    analyses = analyze(experiment.plan, experiment.statistics)
    lifts = {analysis.variant: analysis.lift for analysis in analyses}
    sides = []
    for name, share in experiment.plan.shares(experiment.stage).items():
        totals = experiment.statistics.of(name)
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
    checks = [check for analysis in analyses for check in analysis.checks()]
    results = {"sides": sides, "checks": checks, "recommendation": recommend(analyses)}
    return Experiment.model_validate(
        dict(experiment.plan) | dict(experiment) | results, extra="ignore"
    )
