"""Which episodes a judgement speaks of, and what it teaches about each."""

from mien_learning.online.evidence import rewards
from mien_learning.online.evidence.agent_stats import AgentStats
from mien_learning.online.evidence.anonymous_raters import ANONYMOUS
from mien_learning.online.evidence.change_set import ChangeSet
from mien_learning.online.evidence.judgements import NAMELESS, Judgement
from mien_learning.online.evidence.observations import EpisodeUpdate, RaterTotals, observe
from mien_learning.online.evidence.targets import (
    EPISODES,
    REPLY,
    Conversation,
    Episode,
    Reply,
    Target,
)
from mien_shared.infra.store import Transaction

_TOO_LONG = ("verbosity", -1)


async def credit(
    transaction: Transaction, news: ChangeSet, judgement: Judgement, target: Target, sign: int
) -> None:
    """Share a judgement among the episodes that it speaks of, or take those shares back."""
    if sign > 0:
        judgement.credited, judgement.is_only_of_length = await due(transaction, judgement, target)
    for episode_id in judgement.credited:
        episode = await transaction.edit(EPISODES, judgement.agent_id, episode_id)
        assert episode.draw
        if sign > 0 and judgement.weighs_as == "owner" and episode.conversation_id:
            news.rated_by_owner.append(episode.conversation_id)
        notes = {k: n for k, n in judgement.notes.items() if k in episode.draw.traits}
        if judgement.is_only_of_length:
            notes = dict([_TOO_LONG])
        if episode_id != judgement.credited[-1]:
            notes = {}  # a note can't be split, and is likeliest to be about the latest
        if judgement.tally or notes:
            before, before_tick = observe(episode.opinions), episode.tick
            rater, ages = _rater_of(judgement, episode, target, news.ledger)
            _add_share(episode.opinion_of(rater), judgement, notes, target, sign)
            if sign > 0:
                episode.tick = news.ledger.tick = news.ledger.tick + ages
            after = observe(episode.opinions)
            news.lessons.append(
                EpisodeUpdate(episode.draw, before, before_tick, after, episode.tick, episode.basis)
            )


async def due(
    transaction: Transaction, judgement: Judgement, target: Target
) -> tuple[list[str], bool]:
    """The episodes that it should be credited to, and whether only its `too_long` counts."""
    if isinstance(target, Reply):
        is_only_of_length = target.is_truncated and _TOO_LONG in judgement.notes.items()
        counts = is_only_of_length or not target.is_spoiled
        return [target.episode_id] if target.episode_id and counts else [], is_only_of_length
    ids = [target.id] if target.replies else []
    if isinstance(target, Conversation):
        ids = target.episodes_judged_at(judgement.created_at)
    episodes = [await transaction.get(EPISODES, target.agent_id, id_) for id_ in ids]
    return [one.id for one in episodes if one and not one.is_spoiled], False


def _rater_of(
    judgement: Judgement, episode: Episode, target: Target, ledger: AgentStats
) -> tuple[str, bool]:
    """And whether this vote makes older ones fade."""
    if not judgement.is_anonymous:
        return judgement.rater, True
    if episode.anonymous:
        return episode.anonymous, False
    assert episode.draw
    if _is_apps_own_report(judgement, target, ledger):
        episode.anonymous, ages = ANONYMOUS + episode.id, True
    else:
        episode.anonymous, ages = ledger.window.admit(
            episode.id, episode.draw.started_at, ledger.tick
        )
    return episode.anonymous, ages


def _is_apps_own_report(judgement: Judgement, target: Target, ledger: AgentStats) -> bool:
    """Of the agent's goal, or of what a named user did. No one visitor can pile those up."""
    if not (judgement.signal and judgement.rater.startswith(NAMELESS)):
        return False
    return judgement.signal == ledger.goal or (isinstance(target, Reply) and bool(target.user_id))


def _add_share(
    opinion: RaterTotals, judgement: Judgement, notes: dict[str, int], target: Target, sign: int
) -> None:
    tally = None if judgement.is_only_of_length else judgement.tally
    if tally and isinstance(target, Reply) and target.action != REPLY:
        opinion.actions[target.action] = opinion.actions.get(target.action, rewards.Tally()).plus(
            tally, sign
        )
    if isinstance(target, Reply) and target.is_silence:
        return  # nothing was said, so nothing was seen of the traits
    if tally:
        share = tally.shared_among(len(judgement.credited))
        rewards.add(opinion.tallies, judgement.level, judgement.weighs_as, share, sign)
    if tally and judgement.signal and judgement.occurred is not None:
        opinion.note_signal(judgement.signal, judgement.occurred, judgement.signal_reward, sign)
    for trait, direction in notes.items():
        opinion.notes[trait] = opinion.notes.get(trait, 0) + sign * direction
