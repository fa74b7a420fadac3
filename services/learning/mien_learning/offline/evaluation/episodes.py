"""Replays an agent's rated episodes under one of its policy versions."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge

from mien.models import Draw, Period
from mien_learning.offline.evaluation.off_policy import LoggedSamples
from mien_learning.online.evidence.agent_stats import Profile
from mien_learning.online.evidence.observations import mean_reward, observe
from mien_learning.online.evidence.targets import EPISODES
from mien_learning.online.style.regression import features
from mien_shared.infra.store import Store, fetch_pages
from mien_shared.infra.store.collection import BY_KEY
from mien_shared.maths.policy.draws import TraitDistribution

_SAMPLES = 1000


class RatedEpisode(NamedTuple):
    draw: Draw
    reward: float
    rater: str


async def rated_episodes(
    store: Store, agent_id: str, profile: Profile, period: Period, most: int
) -> list[RatedEpisode]:
    """Returns the newest rated episodes that explored.

    A draw that was certain is no evidence about any other.
    """
    found: list[RatedEpisode] = []
    async for page in fetch_pages(store, EPISODES, BY_KEY, (agent_id,), descending=True):
        for episode in page:  # their ids rise with time
            draw, reward = episode.draw, mean_reward(observe(episode.rater_totals))
            if not draw or reward is None or (period.until and draw.started_at >= period.until):
                continue
            if len(found) == most or (period.since and draw.started_at < period.since):
                return found
            is_comparable = (
                draw.generation == profile.generation
                and draw.traits.keys() == profile.traits.keys()
            )
            if is_comparable and 0 < draw.probability < 1:
                found.append(RatedEpisode(draw, reward, min(episode.rater_totals)))
    return found


class EpisodeLogs:
    def __init__(self, episodes: Sequence[RatedEpisode]) -> None:
        self.rewards = np.array([episode.reward for episode in episodes])
        self.units = [episode.rater for episode in episodes]
        self._draws = [episode.draw for episode in episodes]

    def replay(self, policy: TraitDistribution) -> LoggedSamples:
        names, random = list(policy.best), Random(0)
        weights = np.array(
            [policy.probability(one.traits) / one.probability for one in self._draws]
        )
        logged = np.array([features(names, draw.traits) for draw in self._draws])
        typical = np.mean([features(names, policy.sample(random)) for _ in range(_SAMPLES)], axis=0)
        predicted, expected = np.zeros((2, len(weights)))
        for half in (0, 1) if len(weights) > 1 else ():
            model = Ridge().fit(logged[1 - half :: 2], self.rewards[1 - half :: 2])
            predicted[half::2], expected[half::2] = (
                model.predict(logged[half::2]),
                model.predict([typical]),
            )
        return LoggedSamples(self.rewards, weights, predicted, expected)
