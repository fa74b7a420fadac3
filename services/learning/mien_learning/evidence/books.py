"""One agent's evidence, kept so that any order of events ends in the same counts and rewards.

A judgement is entered into sums, and reversed by the same code with the opposite sign. When
its target arrives after it, it is found by key and credited then.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from mien.ids import issuing_agent
from mien.models import Draw
from mien_learning.evidence import rewards
from mien_learning.evidence.judgements import JUDGEMENTS, RECEIPTS, Judgement, Kind, Receipt
from mien_learning.evidence.ledger import Ledger, Profile
from mien_learning.evidence.targets import (
    CONVERSATIONS,
    EPISODES,
    REPLIES,
    TARGETS,
    Conversation,
    Observation,
    Reply,
    Target,
)
from mien_shared.events.states import AgentState, FeedbackState, InteractionState
from mien_shared.store import Collection, Transaction
from mien_shared.store.collection import BY_KEY

T = TypeVar("T", bound=Target)


class Lesson(NamedTuple):
    """An episode's observations have changed. The learner swaps the old for the new."""

    draw: Draw
    before: list[Observation]
    before_tick: int
    after: list[Observation]
    after_tick: int


@dataclass
class News:
    """What a batch has changed for one agent."""

    ledger: Ledger
    lessons: list[Lesson] = field(default_factory=list)
    rated_by_owner: list[str] = field(default_factory=list)
    """Conversations whose episode should now end."""


class Books:
    def __init__(self, transaction: Transaction, ledger: Ledger) -> None:
        self._transaction = transaction
        self._ledger = ledger
        self.news = News(ledger)

    def note_agent(self, agent: AgentState) -> None:
        known = self._ledger.profile
        if known is None or agent.revision > known.revision:
            self._ledger.profile = Profile.model_validate(dict(agent), extra="ignore")

    async def note_interaction(self, interaction: InteractionState) -> None:
        """Later revisions add only text, or a conversation where there was none."""
        draw = interaction.draw
        known = await self._transaction.get(
            REPLIES, interaction.agent_id, interaction.interaction_id
        )
        if known and known.replies and (known.conversation_id or not interaction.conversation_id):
            return
        reply = await self._edit(REPLIES, interaction.interaction_id)
        if not reply.replies:
            self._ledger.interactions += 1
            if draw:
                self._ledger.decisions += 1
                reply.episode_id = draw.episode_id
                await self._add_to_episode(draw, interaction.conversation_id)
            await self._add_reply("reply", reply)
        if interaction.conversation_id:
            reply.conversation_id = interaction.conversation_id
            await self._add_reply(
                "conversation", await self._edit(CONVERSATIONS, reply.conversation_id)
            )

    async def _add_to_episode(self, draw: Draw, conversation_id: str | None) -> None:
        episode = await self._edit(EPISODES, draw.episode_id)
        if episode.draw is None:
            episode.draw, episode.conversation_id = draw, conversation_id
            if conversation_id:
                conversation = await self._edit(CONVERSATIONS, conversation_id)
                conversation.add_episode(draw)
                if conversation.judged_until and draw.started_at <= conversation.judged_until:
                    await self._credit_again("conversation", conversation)
        await self._add_reply("episode", episode)

    async def _add_reply(self, kind: Kind, target: Target) -> None:
        target.replies += 1
        if target.replies == 1 and target.is_judged:
            self._ledger.unmatched -= target.people
            self._ledger.records_taken_in += target.records_waiting
            target.records_waiting = 0
            await self._credit_again(kind, target)

    async def _credit_again(self, kind: Kind, target: Target) -> None:
        prefix = (target.agent_id, kind, target.id)
        for judgement in await self._transaction.find(JUDGEMENTS, BY_KEY, *prefix):
            if not judgement.withdrawn and judgement.credited != _episodes_of(judgement, target):
                await self._credit(judgement, target, -1)
                await self._credit(judgement, target, +1)
                self._transaction.put(JUDGEMENTS, judgement)

    async def note_feedback(self, feedback: FeedbackState, judgement: Judgement) -> None:
        transaction = self._transaction
        receipt = await transaction.get(RECEIPTS, feedback.agent_id, feedback.id)
        if receipt and receipt.revision >= feedback.revision:
            return
        target: Target = await self._edit(TARGETS[judgement.kind], judgement.target_id)
        target.is_judged = True
        if receipt is None:
            self._take_in(target)
        elif receipt.slot != judgement.slot:  # its user has turned out to be the owner
            former = await transaction.get(JUDGEMENTS, *judgement.key[:3], receipt.slot)
            if former and former.feedback_id == feedback.id:
                await self._enter(former, target, -1)
                transaction.delete(JUDGEMENTS, former)
        transaction.put(
            RECEIPTS,
            Receipt(
                agent_id=feedback.agent_id,
                feedback_id=feedback.id,
                revision=feedback.revision,
                slot=judgement.slot,
            ),
        )
        current = await transaction.get(JUDGEMENTS, *judgement.key)
        if current is None or judgement.supersedes(current):
            if current:
                await self._enter(current, target, -1)
            await self._enter(judgement, target, +1)
            transaction.put(JUDGEMENTS, judgement)

    def _take_in(self, target: Target) -> None:
        if not target.replies and issuing_agent(target.id):
            target.records_waiting += 1
        else:
            self._ledger.records_taken_in += 1

    async def _enter(self, judgement: Judgement, target: Target, sign: int) -> None:
        if judgement.withdrawn:
            return
        if judgement.source in rewards.PEOPLE:
            self._ledger.count(judgement.value, judgement.score, sign)
            target.people += sign
            if not target.replies:
                self._ledger.unmatched += sign
        if tally := judgement.tally:
            rewards.add(target.tallies, judgement.level, judgement.source, tally, sign)
        if isinstance(target, Conversation):
            moment = judgement.created_at
            target.judged_until = max(target.judged_until or moment, moment)
        await self._credit(judgement, target, sign)

    async def _credit(self, judgement: Judgement, target: Target, sign: int) -> None:
        """Share a judgement among the episodes that it speaks of, or take those shares back."""
        if sign > 0:
            judgement.credited = _episodes_of(judgement, target)
        for episode_id in judgement.credited:
            episode = await self._edit(EPISODES, episode_id)
            assert episode.draw
            if sign > 0 and judgement.source == "owner" and episode.conversation_id:
                self.news.rated_by_owner.append(episode.conversation_id)
            if tally := judgement.tally:
                before, before_tick = episode.observations(), episode.tick
                share = tally.shared_among(len(judgement.credited))
                opinion = episode.opinion_of(judgement.rater)
                rewards.add(opinion, judgement.level, judgement.source, share, sign)
                if sign > 0:
                    episode.tick = self._ledger.tick = self._ledger.tick + 1
                after = episode.observations()
                self.news.lessons.append(
                    Lesson(episode.draw, before, before_tick, after, episode.tick)
                )

    async def _edit(self, collection: Collection[T], target_id: str) -> T:
        agent_id = self._ledger.agent_id
        target = await self._transaction.get(collection, agent_id, target_id)
        target = target or collection.model(agent_id=agent_id, id=target_id)
        self._transaction.put(collection, target)
        return target


def _episodes_of(judgement: Judgement, target: Target) -> list[str]:
    if isinstance(target, Conversation):
        return target.episodes_judged_at(judgement.created_at)
    if isinstance(target, Reply):
        return [target.episode_id] if target.episode_id else []
    return [target.id] if target.replies else []
