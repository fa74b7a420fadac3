"""Measures how well the built-in follow-up classes predict the ratings that people gave.

    python -m benchmarks.follow_ups FILE

FILE is JSON Lines in `mien import`'s shape, with each conversation's replies in order.
"""

import argparse
import json
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from typing import get_args

from mien.models.signals import DEFAULT_WEIGHTS
from mien_feedback.signals.rule_classifier import FollowUp, classify
from mien_shared.infra.llm.messages import text_of


def ratings_by_class(path: Path) -> dict[str, Counter[str | None]]:
    chats = defaultdict(list)
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if "reply" in row:
            chats[row["conversationId"]].append(row)
    found: dict[str, Counter[str | None]] = {name: Counter() for name in get_args(FollowUp)}
    for rows in chats.values():
        for earlier, later in pairwise(rows):
            prompt, follow_up = (
                text_of(row["messages"][-1]["content"]) for row in (earlier, later)
            )
            found[classify(prompt, earlier["reply"], follow_up)][earlier.get("rating")] += 1
    return found


def area_under_curve(found: dict[str, Counter[str | None]]) -> float:
    """Returns the chance that a liked reply's follow-up is worth more than a disliked one's."""
    wins = pairs = 0.0
    for one, liked in found.items():
        for other, disliked in found.items():
            gap = DEFAULT_WEIGHTS.get(one, 0) - DEFAULT_WEIGHTS.get(other, 0)
            pairs += liked["up"] * disliked["down"]
            wins += liked["up"] * disliked["down"] * (1 + (gap > 0) - (gap < 0)) / 2
    return wins / pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    found = ratings_by_class(parser.parse_args().file)
    print("| Class | Replies | Rated up | Rated down | Share up |\n|---|---|---|---|---|")
    for name, counts in (found | {"all": sum(found.values(), Counter())}).items():
        rated = counts["up"] + counts["down"]
        share = f"{counts['up'] / rated:.0%}" if rated else ""
        print(f"| {name} | {counts.total():,} | {counts['up']} | {counts['down']} | {share} |")
    print(f"\nAUC: {area_under_curve(found):.3f}")


if __name__ == "__main__":
    main()
