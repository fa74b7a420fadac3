"""Prints each player's share of right picks: `python -m benchmarks.choices`."""

import argparse
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.choices import tasks
from benchmarks.choices.players import VOWPAL_SETTINGS, Mien, Player, VowpalWabbit
from mien_shared.infra.scorers.encoder import Encoder

_FINALISTS = 5


def play(make: Callable[[int], Player], rounds: Sequence[tasks.Round], seed: int) -> float:
    player, earned = make(seed), 0
    for question, right in Random(seed).sample(rounds, len(rounds)):
        is_right = player.pick(question) == right
        player.learn(is_right)
        earned += is_right
    return earned / len(rounds)


def compare(rounds: Sequence[tasks.Round], seeds: int, encoder: Encoder | None) -> None:
    def scores(make: Callable[[int], Player]) -> list[float]:
        return [play(make, rounds, seed) for seed in range(seeds)]

    results = {"Mien": scores(Mien)}
    if encoder and rounds[0].question.context.text:
        results[f"Mien with {encoder.name}"] = scores(partial(Mien, encoder=encoder))
    # Its settings are chosen on the very rounds that it is scored on, which flatters it.
    rivals = {str(each): partial(VowpalWabbit, setting=each) for each in VOWPAL_SETTINGS}
    finalists = sorted(rivals, key=lambda name: play(rivals[name], rounds, 0))[-_FINALISTS:]
    finals = {name: scores(rivals[name]) for name in finalists}
    best = max(finals, key=lambda name: sum(finals[name]))
    results[f"Vowpal Wabbit, best of {len(rivals)}: {best}"] = finals[best]
    for name, each in results.items():
        print(f"  {statistics.mean(each):.3f} ({min(each):.3f} to {max(each):.3f})  {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--pairs", type=Path, help="preference pairs, for the task of answers")
    parser.add_argument("--encoder", help="such as all-MiniLM-L6-v2")
    arguments = parser.parse_args()
    encoder = Encoder(arguments.encoder) if arguments.encoder else None
    chosen = {"digits": tasks.digits(), "docstrings": tasks.docstrings()}
    chosen |= {"answers": tasks.answers(arguments.pairs)} if arguments.pairs else {}
    for name, rounds in chosen.items():
        print(f"{name}, {len(rounds):,} rounds", flush=True)
        compare(rounds, arguments.seeds, encoder)


if __name__ == "__main__":
    main()
