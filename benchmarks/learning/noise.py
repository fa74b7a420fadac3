"""Measures how stable the learner is where ratings ignore style, and where tastes never change."""

import statistics
from random import Random
from typing import NamedTuple

from benchmarks.learning.audiences import MIDDLE, Stage, somebody
from benchmarks.learning.mien_learner import MienLearner


class Restraint(NamedTuple):
    moved: float
    """The most traits that were away from their setting at one time, as a share."""
    strayed: float
    """The share of replies with a trait 0.3 or more from its setting."""
    plain: float
    """The share of the last hundred replies with every trait at its setting."""


def under_noise(seed: int, agents: int, votes: int = 1000, regulars: int = 0) -> Restraint:
    """Simulates 70% up votes whatever the style, by strangers or by a few regulars in turn."""
    random, learner = Random(seed), MienLearner(seed + 1)
    names = [f"agent{number}" for number in range(agents)]
    moved, furthest = 0.0, []
    for agent in names:
        learner.create(agent, agent, MIDDLE)
    for turn in range(votes // 20):
        for agent in names:
            users = [f"{n % regulars}" if regulars else f"{turn}/{n}" for n in range(20)]
            for user, (receipt, traits) in [(one, learner.decide(agent, one)) for one in users]:
                furthest.append(max(abs(value - 0.5) for value in traits.values()))
                learner.learn(agent, user, receipt, 1 if random.random() < 0.7 else -1, False)
        best = [x for agent in names for x in learner.agents[agent].publish().main.best.values()]
        moved = max(moved, statistics.mean(value != 0.5 for value in best))
    strayed = statistics.mean(gap > 0.25 for gap in furthest)
    return Restraint(moved, strayed, statistics.mean(not gap for gap in furthest[-100 * agents :]))


def changed_by_an_outage(seed: int, agents: int) -> float:
    """Returns the share of traits that move when 400 votes are followed by 200 that are 20% up."""
    random, learner, changed = Random(seed), MienLearner(seed + 1), []
    for _ in range(agents):
        stage = Stage(learner, random)
        stage.play(stage.strangers(somebody(random)), 400)
        agent = learner.agents[stage.agent]
        before = agent.publish().main.best
        for turn in range(10):
            users = [f"{turn}/{number}" for number in range(20)]
            for user, (draw, _) in [(one, learner.decide(stage.agent, one)) for one in users]:
                learner.learn(stage.agent, user, draw, 1 if random.random() < 0.2 else -1, False)
        changed += [value != before[name] for name, value in agent.publish().main.best.items()]
    return statistics.mean(changed)


def votes_until_loss(seed: int, votes: int) -> int | None:
    """Returns when a learned low humor is back at 0.5 or above, if ever.

    About 60% of votes are up, and more for less humor.
    """
    random, learner, has_learned = Random(seed), MienLearner(seed + 1), False
    learner.create("agent", "archetype", MIDDLE)
    for turn in range(votes // 20):
        users = [f"{turn}/{number}" for number in range(20)]
        for user, (receipt, traits) in [(one, learner.decide("agent", one)) for one in users]:
            is_up = random.random() < 0.62 - 1.2 * (traits["humor"] - 0.1) ** 2
            learner.learn("agent", user, receipt, 1 if is_up else -1, False)
        agent = learner.agents["agent"]
        agent.raters.clear()  # none of them returns
        humor = agent.publish().main.best["humor"]
        if has_learned and humor >= 0.5:
            return turn * 20
        has_learned |= humor <= 0.3
    return None if has_learned else votes


if __name__ == "__main__":
    for who, regulars in (("strangers", 0), ("ten regulars", 10)):
        for name, share in under_noise(seed=1, agents=200, regulars=regulars)._asdict().items():
            print(f"{who}, {name}: {share:.1%}")
    print(f"changed by an outage: {changed_by_an_outage(seed=1, agents=200):.1%}")
    losses = [votes_until_loss(seed, 100_000) for seed in range(10)]
    print(f"agents that lose a learned trait in 100,000 votes: {sum(map(bool, losses))} of 10")
