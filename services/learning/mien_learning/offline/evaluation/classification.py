"""Scores a policy's first picks against the right answers, where those are known."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn import metrics

from mien.models import ChoiceLog, Classification, ClassScore

_MOST_CLASSES = 30
_OTHERS = "(others)"
_MOST_WEIGHT = 20.0


def classify(logs: Sequence[ChoiceLog], picks: Sequence[str]) -> Classification | None:
    known = [
        (*answer, pick)
        for log, pick in zip(logs, picks, strict=True)
        if (answer := _right_answer(log))
    ]
    if not known:
        return None
    truths, weights, guesses = (list(column) for column in zip(*known, strict=True))
    accuracy = metrics.accuracy_score(truths, guesses, sample_weight=weights)
    commonest = {label for label, _ in Counter(truths + guesses).most_common(_MOST_CLASSES)}
    truths, guesses = (
        [each if each in commonest else _OTHERS for each in own] for own in (truths, guesses)
    )
    labels, support = sorted({*truths, *guesses}), Counter(truths)
    options = {"labels": labels, "sample_weight": np.array(weights) / np.mean(weights)}
    scores = metrics.precision_recall_fscore_support(truths, guesses, zero_division=0, **options)
    confusion = (
        metrics.confusion_matrix(truths, guesses, **options) if len(labels) > 1 else [[len(known)]]
    )
    return Classification(
        examples=len(known),
        accuracy=accuracy,
        classes=[
            ClassScore(
                label=label, precision=precision, recall=recall, f1=f1, support=support[label]
            )
            for label, precision, recall, f1, _ in zip(labels, *scores, strict=True)
        ],
        confusion=np.round(confusion, 2).tolist(),
    )


def _right_answer(log: ChoiceLog) -> tuple[str, float] | None:
    """Returns the right answer and its weight.

    A liked pick is known only if it was tried, so a rare one counts more.
    """
    if log.label:
        return log.label, 1.0
    rewards = log.item_rewards or ({log.chosen[0].id: log.reward} if len(log.chosen) == 1 else {})
    best = max(log.chosen, key=lambda pick: rewards.get(pick.id, 0))
    return (
        (best.id, min(1 / best.probability, _MOST_WEIGHT)) if rewards.get(best.id, 0) > 0 else None
    )
