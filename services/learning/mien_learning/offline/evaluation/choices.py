"""Replays choice logs under another policy."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from random import Random

import numpy as np

from mien.models import ChoiceLog
from mien_learning.offline.evaluation.off_policy import LoggedSamples
from mien_learning.online.choices.regression import Example, refit, rewarded_slates
from mien_shared.infra.scorers.encoder import Encoder
from mien_shared.maths.policy.serving import unit_of
from mien_shared.maths.scoring import sampling
from mien_shared.maths.scoring.features import ChoiceFeatures
from mien_shared.maths.scoring.sampling import Picker
from mien_shared.maths.scoring.scorer import ScoredChoice, Scorer

Policy = Callable[[ChoiceLog, ChoiceFeatures], Picker]

_RANK = 32
_LEAST_CHANCE = 1e-100


def uniform(log: ChoiceLog, _: ChoiceFeatures) -> Picker:
    return sampling.uniform(len(log.candidates))


def fallback(log: ChoiceLog, features: ChoiceFeatures) -> Picker:
    return sampling.following(
        log.places_of(log.fallback), uniform(log, features), len(log.candidates)
    )


def scored_by(scorer: Scorer) -> Policy:
    """Returns the scorer's policy as it would be served, including exploration."""
    return lambda _, features: sampling.exploring(scorer.score(features))


class ChoiceLogs:
    def __init__(self, logs: Sequence[ChoiceLog], encoder: Encoder | None) -> None:
        self.logs = logs
        self.rewards = np.array([log.reward for log in logs])
        self.units = [
            unit_of(log.user_id, log.conversation_id or str(at)) for at, log in enumerate(logs)
        ]
        self._encoder = encoder

    @cached_property
    def features(self) -> list[ChoiceFeatures]:
        return [ChoiceFeatures(log, self._encoder) for log in self.logs]

    def replay(self, policy: Policy) -> LoggedSamples:
        random, rows = Random(0), []
        for log, features, scored in zip(
            self.logs, self.features, self._scored_choices, strict=True
        ):
            picker, places = policy(log, features), log.places_of(log.chosen_ids)
            logged = max(prod(pick.probability for pick in log.chosen), _LEAST_CHANCE)
            weight = sampling.chance_of(picker, places) / logged
            if scored is None:
                rows.append((weight, 0.0, 0.0))
                continue
            # Exact in the last pick, and a sample of those before it, which keeps it unbiased.
            before = sampling.pick(random, len(places) - 1, picker, picker, 1).places
            predicted = scored.values_after(places[:-1])[places[-1]]
            rows.append((weight, predicted, float(picker(before) @ scored.values_after(before))))
        return LoggedSamples(self.rewards, *np.array(rows).T)

    def first_picks(self, policy: Policy) -> list[str]:
        """Returns the policy's likeliest first pick for each log. Ties are broken at random."""
        random, picks = Random(0), []
        for log, features in zip(self.logs, self.features, strict=True):
            chances = policy(log, features)([])
            picks.append(
                log.candidates[random.choice(np.flatnonzero(chances == chances.max()).tolist())].id
            )
        return picks

    @cached_property
    def _scored_choices(self) -> list[ScoredChoice | None]:
        """Scores each half of the logs with a reward model that was fitted to the other half."""
        examples = [
            Example(rewarded_slates(features, log.places_of(log.chosen_ids), log.reward, {}))
            for log, features in zip(self.logs, self.features, strict=True)
        ]
        models = [
            refit(half, _RANK, None) if half else None for half in (examples[1::2], examples[::2])
        ]
        return [
            model.score(features) if (model := models[at % 2]) else None
            for at, features in enumerate(self.features)
        ]
