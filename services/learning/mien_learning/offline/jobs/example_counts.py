"""Counting an agent's examples, with the code that makes its datasets."""

import asyncio
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime

from mien.models import Recipe
from mien_learning.offline.datasets.builder import MOST_CHARACTERS
from mien_learning.offline.datasets.examples import Example, demonstrations, labels
from mien_learning.offline.datasets.exchanges import Exchange, ExchangeReader
from mien_learning.offline.datasets.pairs import pairs
from mien_learning.offline.jobs.collections import Kind, TrainingState
from mien_shared.infra.store import Store

Census = dict[Kind, list[datetime]]
"""The time of each example."""


def trusts_judge(desk: TrainingState) -> bool:
    """The LLM judge's ratings are trained on only where something else judges the gates."""
    return desk.settings.gates.reward_model is not None


async def count_examples(store: Store, desk: TrainingState) -> Census:
    recipe = Recipe(kind="preference", agent_id=desk.agent_id, with_judge=trusts_judge(desk))
    exchanges = await ExchangeReader(store, recipe, Counter(), MOST_CHARACTERS).read(desk.agent_id)
    return await asyncio.to_thread(_census_of, exchanges)


def update_counts(desk: TrainingState, census: Census) -> None:
    """A late vote adds an old example, and a withdrawal hides a new one, so it looks both ways."""
    for kind, times in census.items():
        stock = desk.stock(kind)
        later = sum(stock.used_at is None or at > stock.used_at for at in times)
        stock.total, stock.new = len(times), max(later, len(times) - stock.total_when_used)


def _census_of(exchanges: Sequence[Exchange]) -> Census:
    thumbs = list(labels(exchanges, Counter()))
    return {
        "pairs": _times_of(pairs(exchanges, Counter())),
        "ups": _times_of(one for one in thumbs if one.row["label"]),
        "downs": _times_of(one for one in thumbs if not one.row["label"]),
        "traces": _times_of(demonstrations(exchanges, Counter())),
    }


def _times_of(examples: Iterable[Example]) -> list[datetime]:
    """An example that is repeated counts once, from when it first came."""
    first: dict[str, datetime] = {}
    for example in examples:
        assert example.at
        row = json.dumps(example.row)
        first[row] = min(example.at, first.get(row, example.at))
    return list(first.values())
