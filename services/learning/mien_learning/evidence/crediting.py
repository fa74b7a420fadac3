"""Which episodes a judgement speaks of, and what it teaches about each."""

from mien_learning.evidence import rewards
from mien_learning.evidence.judgements import Judgement
from mien_learning.evidence.news import News
from mien_learning.evidence.opinions import Lesson, Opinion, observe
from mien_learning.evidence.targets import EPISODES, REPLY, Conversation, Reply, Target
from mien_shared.store import Transaction


async def credit(
    transaction: Transaction, news: News, judgement: Judgement, target: Target, sign: int
) -> None:
    """Share a judgement among the episodes that it speaks of, or take those shares back."""
    if sign > 0:
        judgement.credited = episodes_of(judgement, target)
    for episode_id in judgement.credited:
        episode = await transaction.edit(EPISODES, judgement.agent_id, episode_id)
        assert episode.draw
        if sign > 0 and judgement.weighs_as == "owner" and episode.conversation_id:
            news.rated_by_owner.append(episode.conversation_id)
        notes = {k: n for k, n in judgement.notes.items() if k in episode.draw.traits}
        if episode_id != judgement.credited[-1]:
            notes = {}  # a note can't be split, and is likeliest to be about the latest
        if judgement.tally or notes:
            before, before_tick = observe(episode.opinions), episode.tick
            _add_share(episode.opinion_of(judgement.rater), judgement, notes, target, sign)
            if sign > 0:
                episode.tick = news.ledger.tick = news.ledger.tick + 1
            after = observe(episode.opinions)
            news.lessons.append(Lesson(episode.draw, before, before_tick, after, episode.tick))


def episodes_of(judgement: Judgement, target: Target) -> list[str]:
    if isinstance(target, Conversation):
        return target.episodes_judged_at(judgement.created_at)
    if isinstance(target, Reply):
        return [target.episode_id] if target.episode_id and not target.is_spoiled else []
    return [target.id] if target.replies else []


def _add_share(
    opinion: Opinion, judgement: Judgement, notes: dict[str, int], target: Target, sign: int
) -> None:
    tally = judgement.tally
    if tally and isinstance(target, Reply) and target.action != REPLY:
        opinion.actions[target.action] = opinion.actions.get(target.action, rewards.Tally()).plus(
            tally, sign
        )
    if isinstance(target, Reply) and target.is_silence:
        return  # nothing was said, so nothing was seen of the traits
    if tally:
        share = tally.shared_among(len(judgement.credited))
        rewards.add(opinion.tallies, judgement.level, judgement.weighs_as, share, sign)
    for trait, direction in notes.items():
        opinion.notes[trait] = opinion.notes.get(trait, 0) + sign * direction
