"""Each agent's stored regression, and teaching it a batch's lessons."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from mien.models.base import Model
from mien_learning.evidence.books import Lesson, News
from mien_learning.online.regression import SIZE, Regression, features
from mien_shared.store import Collection, Transaction


class TraitModel(Model):
    agent_id: str
    generation: int
    gram: list[float] = Field(default_factory=lambda: [0.0] * SIZE**2)
    moment: list[float] = Field(default_factory=lambda: [0.0] * SIZE)
    tick: int = 0
    lessons: int = 0
    rated_episodes: int = 0

    def regression(self) -> Regression:
        return Regression(np.reshape(self.gram, (SIZE, SIZE)), np.array(self.moment), self.tick)

    def study(self, lessons: Sequence[Lesson]) -> None:
        regression = self.regression()
        for lesson in lessons:
            x = features(lesson.draw.traits)
            for _, reward, weight in lesson.before:
                regression.add(x, reward, -weight, lesson.before_tick)
            for _, reward, weight in lesson.after:
                regression.add(x, reward, weight, lesson.after_tick)
            self.rated_episodes += bool(lesson.after) - bool(lesson.before)
        self.gram, self.moment = regression.gram.ravel().tolist(), regression.moment.tolist()
        self.tick = regression.tick
        self.lessons += len(lessons)


TRAIT_MODELS = Collection(
    "learning_trait_models",
    TraitModel,
    key=("agent_id",),
    holds="projection",
    agent_field="agent_id",
)


def of_generation(model: TraitModel | None, agent_id: str, generation: int) -> TraitModel:
    """An agent that was deleted and made again starts with no evidence."""
    if model and model.generation >= generation:
        return model
    return TraitModel(agent_id=agent_id, generation=generation)


async def learn(transaction: Transaction, news: Sequence[News]) -> None:
    await transaction.load(TRAIT_MODELS, [(each.ledger.agent_id,) for each in news])
    for each in news:
        if each.lessons:
            agent_id = each.ledger.agent_id
            newest = max(lesson.draw.generation for lesson in each.lessons)
            model = of_generation(await transaction.get(TRAIT_MODELS, agent_id), agent_id, newest)
            model.study([one for one in each.lessons if one.draw.generation == model.generation])
            transaction.put(TRAIT_MODELS, model)
