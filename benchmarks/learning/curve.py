"""Measures how many ratings an agent needs: `python -m benchmarks.learning.curve`."""

from itertools import pairwise
from random import Random

from benchmarks.learning.audiences import Stage, Totals, gap_closed, somebody
from benchmarks.learning.mien_learner import MienLearner

STRETCHES = list(pairwise((0, 20, 60, 100, 200, 400, 800, 1600)))
_AGENTS = 60


def main() -> None:
    totals: list[list[Totals]] = [[] for _ in STRETCHES]
    for seed in range(_AGENTS):
        random = Random(seed)
        stage = Stage(MienLearner(seed), random)
        visit = stage.strangers(somebody(random))
        for runs, (first, last) in zip(totals, STRETCHES, strict=True):
            runs.append(stage.play(visit, last - first))
    print("| Ratings so far | Thumbs up | Gap closed |\n|---|---|---|")
    for runs, (first, last) in zip(totals, STRETCHES, strict=True):
        share = sum(run.served for run in runs) / (last - first) / _AGENTS
        print(f"| {first:,} to {last:,} | {share:.0%} | {gap_closed(runs):.2f} |")


if __name__ == "__main__":
    main()
