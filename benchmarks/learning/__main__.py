"""Prints the table of scores, and draws it: `python -m benchmarks.learning`."""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path

from benchmarks.learning.audiences import AUDIENCES, Learner, score
from benchmarks.learning.mien_learner import MienLearner
from benchmarks.learning.peers import BetaThompson, EpsilonGreedy, VowpalWabbit

LEARNERS: dict[str, Callable[[int], Learner]] = {
    "Mien": MienLearner,
    "Vowpal Wabbit": VowpalWabbit,
    "Beta-Thompson": BetaThompson,
    "Epsilon-greedy": EpsilonGreedy,
}
_COLORS = ("#1d4ed8", "#d97706", "#0d9488", "#94a3b8")

Scores = dict[str, dict[str, list[float]]]
"""The scores by audience, then learner, then seed."""


def plot(scores: Scores, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots()
    for place, (name, color) in enumerate(zip(LEARNERS, _COLORS, strict=True)):
        by_seed = [row[name] for row in scores.values()]
        xs = [column + (place - 1.5) * 0.2 for column in range(len(scores))]
        axes.bar(xs, list(map(statistics.mean, by_seed)), 0.19, label=name, color=color)
        axes.vlines(xs, list(map(min, by_seed)), list(map(max, by_seed)), color="black", lw=0.8)
    axes.set_xticks(range(len(scores)), list(scores))
    axes.set_ylabel("Share of the gap closed")
    axes.set_title("Simulated audiences: the mean and range over seeds", loc="left")
    axes.axhline(0, color="black", lw=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=2, frameon=False, loc="upper right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audiences", nargs="*", default=list(AUDIENCES), metavar="AUDIENCE")
    parser.add_argument("--agents", type=int, default=20)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--plot", type=Path, metavar="PNG")
    arguments = parser.parse_args()

    scores: Scores = {}
    print(f"| Audience | {' | '.join(LEARNERS)} |\n{'|---' * (len(LEARNERS) + 1)}|")
    for audience in arguments.audiences:
        row = scores[audience] = {
            name: [score(audience, make(seed), seed, arguments.agents) for seed in arguments.seeds]
            for name, make in LEARNERS.items()
        }
        means = " | ".join(f"{statistics.mean(each):.2f}" for each in row.values())
        print(f"| {audience} | {means} |", flush=True)
    if arguments.plot:
        plot(scores, arguments.plot)


main()
