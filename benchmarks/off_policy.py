"""Runs the off-policy estimators on a real log: `python -m benchmarks.off_policy LOG.csv`.

The log is from the Open Bandit Dataset, with the columns item, click and probability. The policy
to estimate picks items uniformly.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import stats

from mien_learning.offline.evaluation.off_policy import LoggedSamples, estimate
from mien_shared.maths.scoring.bag_of_words import Array


def coverage(weights: Array, click_rate: float, runs: int) -> tuple[float, float]:
    """Returns how often Mien's interval, and the textbook's, hold the true click rate."""
    random, held = np.random.default_rng(0), np.zeros(2)
    for _ in range(runs):
        clicks = (random.random(len(weights)) < click_rate).astype(float)
        found = estimate(LoggedSamples(clicks, weights), 0, 1)
        margin = 1.96 * stats.sem(weights * clicks)
        held += (found.low <= click_rate <= found.high, abs(found.ips - click_rate) <= margin)
    return held[0] / runs, held[1] / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--click-rate", type=float, default=0.0046)
    parser.add_argument("--runs", type=int, default=1000)
    arguments = parser.parse_args()
    log = np.genfromtxt(arguments.log, delimiter=",", names=True)
    weights = 1 / len(set(log["item"])) / log["probability"]
    found = estimate(LoggedSamples(log["click"], weights), 0, 1)
    print(f"IPS {found.ips:.6f}, self-normalized {found.self_normalized:.6f}")
    print(f"Effective sample size {found.effective_sample_size:.1f}")
    print(f"95% interval {found.low:.6f} to {found.high:.6f}")
    own, textbook = coverage(weights, arguments.click_rate, arguments.runs)
    print(f"Coverage of {arguments.click_rate}: {own:.1%}; the normal interval's is {textbook:.1%}")


if __name__ == "__main__":
    main()
