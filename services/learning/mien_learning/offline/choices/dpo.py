"""Trains a choice's policy by direct preference optimization (Rafailov and others 2023).

The reference policy picks at random, and the policy is the softmax of scores over β. DPO's implicit
reward, β log(policy / reference), is then the score itself, and its loss is -log sigmoid of the
preferred slate's score less the other's.

Both slates of a pair come from one log, so they share a context. A pick that did better than the
mean is preferred to candidates that were passed over, and one that did worse is not. Weighed by
that margin over the pick's logged probability, the pairs rank candidates by their mean reward,
whichever the logs tried most.
"""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np
from scipy.special import expit

from mien.models import ChoiceLog
from mien_learning.online.choices.fitting import fit
from mien_shared.infra.scorers.encoder import Encoder
from mien_shared.maths.scoring.bag_of_words import Array
from mien_shared.maths.scoring.features import ChoiceFeatures, Slate
from mien_shared.maths.scoring.scorer import Scorer

_RIVALS_A_LOG = 4
_MOST_WEIGHT = 20.0
"""Caps the inverse of a logged probability, so that one unlikely pick can't dominate."""


class NoPreferenceError(Exception):
    """The logs hold no pair in which one slate did better than another."""


def train(
    logs: Sequence[ChoiceLog],
    encoder: Encoder | None,
    rank: int,
    beta: float,
    steps: int,
    seed: int = 0,
) -> tuple[Scorer, int]:
    """Returns the policy, and how many pairs it was trained on."""
    random, mean = Random(seed), sum(log.reward for log in logs) / (len(logs) or 1)
    pairs = [
        pair for log in logs for pair in _pairs_in(log, ChoiceFeatures(log, encoder), mean, random)
    ]
    if not pairs:
        raise NoPreferenceError
    weights = np.array([weight for *_, weight in pairs])
    weights *= len(logs) / weights.sum()
    sizes = np.array([len(better.members) for better, *_ in pairs])

    def loss(values: Array) -> tuple[float, Array]:
        margins = sizes * (values[::2] - values[1::2])
        slopes = weights * sizes * expit(-margins)
        return float(weights @ np.logaddexp(0, -margins)), np.column_stack(
            [-slopes, slopes]
        ).ravel()

    fitted = fit([slate for *slates, _ in pairs for slate in slates], loss, rank, steps)
    return Scorer(*fitted, encoder.name if encoder else None, len(logs), beta), len(pairs)


def _pairs_in(
    log: ChoiceLog, features: ChoiceFeatures, mean: float, random: Random
) -> Iterator[tuple[Slate, Slate, float]]:
    places = log.places_of(log.chosen_ids)
    passed_over = [place for place in range(len(log.candidates)) if place not in places]
    judged = [
        at
        for at, pick in enumerate(log.chosen)
        if not log.item_rewards or pick.id in log.item_rewards
    ]
    logged, rivals = features.slate(places), max(1, _RIVALS_A_LOG // len(judged))
    for at in judged:
        pick = log.chosen[at]
        margin = log.item_rewards.get(pick.id, log.reward) - mean
        weight = abs(margin) * min(1 / pick.probability, _MOST_WEIGHT)
        for rival in (
            random.sample(passed_over, min(rivals, len(passed_over))) if weight > 1e-9 else ()
        ):
            other = features.slate([*places[:at], rival, *places[at + 1 :]])
            yield (logged, other, weight) if margin > 0 else (other, logged, weight)
