"""Updates the online scorer with a few more steps of regression over the latest choices.

Going over a window again gets far more from each rating than one gradient step would, and a
changed, withdrawn or excluded vote simply stops being in it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mien_learning.online.choices.fitting import Slates, fit
from mien_shared.maths.scoring.bag_of_words import Array
from mien_shared.maths.scoring.features import ChoiceFeatures, Slate
from mien_shared.maths.scoring.scorer import Scorer, Weights

_NOISE_VARIANCE = 0.5
_FIRST_SPREAD, _SPREADS, _INERTIA = 1.0, (0.15, 2.0), 10.0
_STEPS, _STEPS_FROM_NOTHING = 12, 80
_FAIR_SHARES_A_USER, _SHARE_OF_ALL = 3, 0.1


class Example(NamedTuple):
    """One rated choice."""

    rewarded: list[tuple[Slate, float]]
    weight: float = 1.0
    user_id: str | None = None
    scorer_share: float = 1.0


def rewarded_slates(
    features: ChoiceFeatures,
    places: Sequence[int],
    of_set: float | None,
    of_members: Mapping[int, float],
) -> list[tuple[Slate, float]]:
    """Returns the slates to fit: the set with the reply's reward, and each item with its own."""
    slates = [(features.slate([place]), reward) for place, reward in of_members.items()]
    if of_set is not None and not (slates and len(places) == 1):
        slates.append((features.slate(places), of_set))
    return slates


def refit(
    examples: Sequence[Example],
    rank: int,
    encoder: str | None,
    start: Scorer | None = None,
    fresh: int = 0,
) -> Scorer:
    """Fits a scorer. `fresh` is how many of the last examples `start` was not fitted to."""
    slates = [slate for example in examples for slate, _ in example.rewarded]
    rewards = np.array([reward for example in examples for _, reward in example.rewarded])
    repeats = [len(example.rewarded) for example in examples]
    precisions = np.repeat(_bounded_weights(examples), repeats) / _NOISE_VARIANCE

    def loss(values: Array) -> tuple[float, Array]:
        slopes = precisions * (values - rewards)
        return float(slopes @ (values - rewards)) / 2, slopes

    spread = _calibrated(start, examples[len(examples) - fresh :]) if start else _FIRST_SPREAD
    fitted = fit(slates, loss, rank, _STEPS if start else _STEPS_FROM_NOTHING, start, spread)
    experience = sum(example.scorer_share for example in examples)
    return Scorer(*fitted, encoder, experience, spread=spread)


def _calibrated(scorer: Scorer, unseen: Sequence[Example]) -> float:
    """Returns the prior's spread: wider if context mattered more than predicted, else narrower.

    No one value serves both: clean labels want a wide prior, and noisy thumbs a narrow one.
    """
    rewarded, weights = [each for one in unseen for each in one.rewarded], scorer.network
    if not (rewarded and isinstance(weights, Weights)):
        return scorer.spread
    slates, rewards = zip(*rewarded, strict=True)
    matrices = Slates(slates, scorer.contexts, scorer.candidates)
    blind = weights._replace(context_factors=np.zeros_like(weights.context_factors))
    values = matrices.values(weights)[0]
    by_context = values - matrices.values(blind)[0]
    excess = by_context @ (rewards - np.clip(values, -1, 1))
    step = excess / (by_context @ by_context + _INERTIA)
    return float(np.clip(scorer.spread * np.exp(step), *_SPREADS))


def _bounded_weights(examples: Sequence[Example]) -> list[float]:
    """Returns the examples' weights, with any one user's share of the total capped.

    Weights are relative, so an app that has only weak signals learns as fast as any other.
    """
    counts = Counter(example.user_id for example in examples)
    raters = counts.pop(None, 0) + len(counts)
    most = len(examples) * max(_FAIR_SHARES_A_USER / raters, _SHARE_OF_ALL)
    usual = sum(one.weight for one in examples) / len(examples)
    return [one.weight / usual * min(1, most / (counts[one.user_id] or most)) for one in examples]
