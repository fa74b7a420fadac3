"""Giving stored learners and raters a batch's lessons, and publishing the tastes that result."""

from collections.abc import Sequence

from mien_learning.online.evidence.agent_stats import AgentStats
from mien_learning.online.evidence.change_set import ChangeSet
from mien_learning.online.evidence.judgements import USER
from mien_learning.online.style.archetypes import pool_of
from mien_learning.online.style.learner import LEARNERS, Learner, of_generation
from mien_learning.online.style.raters import RATERS, Rater
from mien_shared.events.states import TasteState
from mien_shared.events.topics import TASTE_UPDATED
from mien_shared.infra.store import Transaction
from mien_shared.maths.policy.policy import UNSTYLED


async def learn(transaction: Transaction, news: Sequence[ChangeSet]) -> None:
    taught = [each for each in news if each.lessons]
    await transaction.load(LEARNERS, [(each.ledger.agent_id,) for each in taught])
    keys = [(each.ledger.agent_id, name) for each in taught for name in _raters_in(each)]
    await transaction.load(RATERS, keys)
    for each in taught:
        await _teach(transaction, each)


def _raters_in(news: ChangeSet) -> set[str]:
    return {name for lesson in news.lessons for name in (*lesson.before, *lesson.after)}


async def _teach(transaction: Transaction, news: ChangeSet) -> None:
    agent_id, profile = news.ledger.agent_id, news.ledger.profile
    newest = max(lesson.draw.generation for lesson in news.lessons)
    learner = of_generation(await transaction.get(LEARNERS, agent_id), agent_id, newest)
    transaction.put(LEARNERS, learner)
    raters = {name: await _rater(transaction, learner, name) for name in _raters_in(news)}
    settings = profile.traits if profile else {}
    epoch = learner.epochs[-1].number
    for lesson in news.lessons:
        if lesson.draw.generation == learner.generation and lesson.draw.arm != UNSTYLED:
            learner.study(lesson, raters, settings, news.ledger.goal)
    if learner.epochs[-1].number != epoch and (fall := learner.epochs[-1].fall):
        news.fall = fall.kind
    if pool_of(profile):
        learner.is_pooled = False
    for rater in raters.values():
        if rater.has_taste or rater.taste_revision:
            publish_taste(transaction, rater, learner, settings)


async def _rater(transaction: Transaction, learner: Learner, name: str) -> Rater:
    rater = await transaction.get(RATERS, learner.agent_id, name)
    if rater is None or rater.generation != learner.generation:
        rater = Rater(
            agent_id=learner.agent_id,
            name=name,
            generation=learner.generation,
            taste_revision=rater.taste_revision if rater else 0,
        )
    transaction.put(RATERS, rater)
    return rater


def publish_taste(
    transaction: Transaction, rater: Rater, learner: Learner, settings: dict[str, float]
) -> None:
    assert rater.user_id
    rater.taste_revision += 1
    taste = TasteState(
        agent_id=rater.agent_id,
        user_id=rater.user_id,
        generation=rater.generation,
        revision=rater.taste_revision,
        deleted=not rater.has_taste,
    )
    if rater.has_taste:
        taste.traits = learner.taste_of(rater, settings)
        taste.notes = {trait: notes for trait, notes in rater.notes.items() if notes}
    transaction.emit(TASTE_UPDATED, taste)


async def forget_taste(transaction: Transaction, ledger: AgentStats, user_id: str) -> None:
    rater = await transaction.get(RATERS, ledger.agent_id, USER + user_id)
    learner = await transaction.get(LEARNERS, ledger.agent_id)
    if rater and learner:
        rater.forget_taste(ledger.tick)
        transaction.put(RATERS, rater)
        publish_taste(transaction, rater, learner, {})
