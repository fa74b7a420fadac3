"""The harm test on its own: how often it cries wolf, and how soon it catches real harm."""

from collections.abc import Callable
from random import Random

from mien.models import ExplorationSettings
from mien_learning.evidence.basis import Trial
from mien_learning.online.holdout import HarmTest, LiftEstimate
from mien_learning.policies.contents import holdout_share

_VOTES_A_VERSION = 20
_HOLDOUT = ExplorationSettings().holdout


def votes_until_fallback(
    seed: int, votes: int, satisfaction: float, lift: Callable[[int], float]
) -> int | None:
    """Each vote is a new user's. `lift` is what learning adds to satisfaction at each vote."""
    random, test, share = Random(seed), HarmTest(), _HOLDOUT
    for vote in range(votes):
        if vote % _VOTES_A_VERSION == 0:
            share = holdout_share(_HOLDOUT, test)
        is_held_out = random.random() < share
        is_up = random.random() < satisfaction + (0 if is_held_out else lift(vote))
        test.count(1.0 if is_up else -1.0, is_held_out, share, {})
        if test.has_fallen_back:
            return vote + 1
    return None


def interval_ever_misses(seed: int, votes: int, satisfaction: float, lift: float) -> bool:
    """With a look after every version."""
    random, estimate, test = Random(seed), LiftEstimate(), HarmTest()
    for vote in range(votes):
        is_held_out = random.random() < _HOLDOUT
        reward = 1.0 if random.random() < satisfaction + (0 if is_held_out else lift) else -1.0
        estimate.add(Trial("", is_held_out, _HOLDOUT, test.baseline, reward), +1)
        test.count(reward, is_held_out, _HOLDOUT, {})
        interval = estimate.interval() if vote % _VOTES_A_VERSION == 0 else None
        if interval and not interval.low <= lift <= interval.high:
            return True
    return False


def main(runs: int = 300) -> None:
    print(
        "| Satisfaction | Harmless runs that fall back | Harm caught in 4,000 votes "
        "| The same after early gains | Interval ever wrong |"
    )
    print("|---|---|---|---|---|")
    for level in (0.3, 0.55, 0.8):
        seeds = range(round(level * 100) * runs, round(level * 100 + 1) * runs)
        late = [
            votes_until_fallback(s, 9000, level, lambda n: 0.15 if n < 5000 else -0.15)
            for s in seeds
        ]
        outcomes = (
            [votes_until_fallback(s, 20_000, level, lambda _: 0) for s in seeds],
            [votes_until_fallback(s, 4000, level, lambda _: -0.15) for s in seeds],
            [vote and vote > 5000 for vote in late],
            [interval_ever_misses(s, 5000, level, 0.1) for s in seeds],
        )
        shares = " | ".join(f"{sum(map(bool, each)) / runs:.1%}" for each in outcomes)
        print(f"| {level:.0%} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
