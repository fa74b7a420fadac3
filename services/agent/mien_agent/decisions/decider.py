"""Making decisions, and logging each before its id leaves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from prometheus_client import Counter

from mien.models import Action, Decision, Draw, Occasion, Pins, Route, Source
from mien.models.steering import DEFAULT_TRAIT_VALUE
from mien_agent.adapters.fallback import without_undeployed_adapter
from mien_agent.compiler.compile import CompiledBehavior, behavior_of
from mien_agent.compiler.rule_sets import RuleSetCache, StoredRuleSet
from mien_agent.decisions.agent_cache import AgentCache, CachedAgent
from mien_agent.decisions.episodes import EPISODES, Episode
from mien_agent.interactions.collections import record
from mien_agent.memories.recall import UserMemory, load_memories, recall, tastes_of
from mien_agent.profiles.collections import accessible_profile
from mien_agent.providers.directory import routes_of
from mien_shared.events.states import AgentState, InteractionState
from mien_shared.infra.auth.callers import Caller
from mien_shared.infra.auth.signing import TokenClaims
from mien_shared.infra.erasure.tombstones import is_erased, tombstones_among
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.store import Transaction
from mien_shared.maths.policy.policy import UNSTYLED
from mien_shared.maths.policy.serving import ServedArm, unit_of
from mien_shared.problems import Problem

_DECISIONS = Counter("mien_decisions", "Decisions made, the gateway's among them.")


@dataclass(frozen=True, slots=True)
class DecisionContext:
    caller: Caller
    agent_id: str
    conversation_id: str
    user_id: str | None
    occasion: Occasion | None
    stands_for_owner: bool = False
    is_styled: bool = True

    def is_by_owner_of(self, agent: CachedAgent) -> bool:
        is_owner = self.user_id is not None and self.user_id == agent.profile.owner_id
        return is_owner or self.stands_for_owner


@dataclass(frozen=True, slots=True)
class PendingDecision:
    """A decision that has yet to be journalled. Until it is, its id must not leave."""

    decision: Decision
    profile: AgentState
    episode: Episode
    interaction: InteractionState

    @property
    def routes(self) -> list[Route]:
        """The owner's stand behind a pinned one, so a canary that is down fails nobody."""
        usual = routes_of(self.profile.routing, self.decision.traits)
        return [*filter(None, [self.decision.route]), *usual]


class Decider:
    def __init__(self, runtime: Runtime, book: RuleSetCache, lineup: AgentCache) -> None:
        self._signer = runtime.signer
        self._random = runtime.random
        self._token_life = timedelta(seconds=runtime.settings.token_ttl)
        self._book = book
        self._lineup = lineup

    async def decide(
        self, transaction: Transaction, turns: list[DecisionContext]
    ) -> list[Decision | Problem]:
        agents = await self._lineup.ready(turn.agent_id for turn in turns)
        rule_set = await self._book.served()
        await load_episodes(transaction, turns)
        await load_memories(transaction, [(t.agent_id, t.user_id) for t in turns if t.user_id])
        await tombstones_among(transaction, users=[turn.user_id for turn in turns])  # in one trip
        outcomes: list[Decision | Problem] = []
        for turn in turns:
            try:
                draft = await self._draft(transaction, turn, agents.get(turn.agent_id), rule_set)
                await record_decisions(transaction, draft)
                outcomes.append(draft.decision)
            except Problem as problem:
                outcomes.append(problem)
        return outcomes

    async def draft(self, transaction: Transaction, turn: DecisionContext) -> PendingDecision:
        agent = (await self._lineup.ready([turn.agent_id])).get(turn.agent_id)
        return await self._draft(transaction, turn, agent, await self._book.served())

    async def _draft(
        self,
        transaction: Transaction,
        turn: DecisionContext,
        agent: CachedAgent | None,
        rule_set: StoredRuleSet,
    ) -> PendingDecision:
        profile = accessible_profile(turn.caller, turn.agent_id, agent.profile if agent else None)
        assert agent
        now = transaction.now()
        token = self.token_for(turn, agent, now)  # with an erased user's id too, to be refused by
        if is_anonymous := await is_erased(transaction, "user", turn.user_id):
            turn = replace(turn, user_id=None)
        known = await recall(transaction, profile, turn.user_id) if turn.user_id else None
        episode, arm, pins = await self._episode(transaction, turn, agent, known)
        draw = episode.draw if turn.is_styled else self._unstyled(turn, episode.draw, agent, now)
        rule_set = await self._book.wording(pins.rule_set) or rule_set
        action = self._action(turn.occasion, arm)
        interaction = InteractionState(
            interaction_id=self._signer.issue_id("ix", profile.id, turn.conversation_id),
            agent_id=profile.id,
            conversation_id=turn.conversation_id,
            user_id=turn.user_id,
            created_at=now,
            draw=draw,
            action=action,
            rule_set=rule_set.version,
            redaction="erasure" if is_anonymous else None,
        )

        preferences = known.saved_preferences() if known else []
        if known and not episode.is_shared:
            preferences += known.implied_preferences(rule_set.rules, arm)
        behavior = CompiledBehavior("", {})
        if turn.is_styled:
            texts = [one.text for one in preferences]
            behavior = behavior_of(profile, rule_set.rules, draw.traits, texts)
        decision = Decision(
            interaction_id=interaction.interaction_id,
            conversation_id=turn.conversation_id,
            episode_id=draw.episode_id,
            policy_version=draw.policy_version,
            should_respond=action is None or action.spoke,
            traits=draw.traits,
            system_prompt=behavior.system_prompt(profile.persona),
            style_prompt=behavior.style_prompt,
            params=behavior.params,
            feedback_token=token,
            route=pins.route,
            variant=draw.assignment.variant if draw.assignment else None,
        )
        return PendingDecision(decision, profile, episode, interaction)

    def _unstyled(
        self, turn: DecisionContext, styled: Draw, agent: CachedAgent, now: datetime
    ) -> Draw:
        """An episode of its own, so that the conversation's style goes on after it."""
        return Draw(
            episode_id=self._signer.issue_id("ep", turn.agent_id, turn.conversation_id),
            started_at=now,
            generation=styled.generation,
            policy_version=agent.policy.version if agent.policy else 0,
            arm=UNSTYLED,
            probability=1,
            traits=dict.fromkeys(styled.traits, DEFAULT_TRAIT_VALUE),
            assignment=styled.assignment,
        )

    def token_for(self, turn: DecisionContext, agent: CachedAgent, now: datetime) -> str:
        source: Source = "owner" if turn.is_by_owner_of(agent) else "user"
        grant = (agent.profile.epoch, turn.caller.key_id)
        claims = TokenClaims(turn.agent_id, turn.conversation_id, turn.user_id, source, *grant)
        return self._signer.issue_token(claims, now + self._token_life)

    async def _episode(
        self,
        transaction: Transaction,
        turn: DecisionContext,
        agent: CachedAgent,
        known: UserMemory | None,
    ) -> tuple[Episode, ServedArm, Pins]:
        """The conversation's running episode, or else a new one."""
        now = transaction.now()
        last = await transaction.get(EPISODES, turn.agent_id, turn.conversation_id)
        notes = known.notes if known else {}
        is_shared = turn.occasion in ("group", "post")
        if last:
            is_shared |= last.is_shared or last.user_id not in (None, turn.user_id)
        # Those who share a conversation must share a side, or the agent would change by the turn.
        treatment = agent.server.treat(
            unit_of(None if is_shared else turn.user_id, turn.conversation_id)
        )
        treatment = await without_undeployed_adapter(transaction, agent, treatment)
        is_on_same_side = last and last.draw.assignment == treatment.assignment
        if (
            last
            and is_on_same_side
            and (arm := last.arm_if_it_goes_on(agent, is_shared, notes, now))
        ):
            last.is_shared, last.user_id = is_shared, last.user_id or turn.user_id
            return last, arm, treatment.pins

        tastes = await tastes_of(transaction, known) if known and not is_shared else ()
        arm, drawn = agent.server.draw(
            self._random, tastes, notes, is_owner=turn.is_by_owner_of(agent), only=treatment.arm
        )
        draw = Draw(
            **drawn._asdict(),
            arm=arm.name,
            assignment=treatment.assignment,
            episode_id=self._signer.issue_id("ep", turn.agent_id, turn.conversation_id),
            started_at=now,
            generation=agent.profile.generation,
            policy_version=agent.policy.version if agent.policy else 0,
        )
        episode = Episode(
            agent_id=turn.agent_id,
            conversation_id=turn.conversation_id,
            draw=draw,
            last_reply_at=now,
            user_id=turn.user_id,
            is_shared=is_shared,
            is_personal=bool(tastes) and arm.is_personal,
            notes=notes,
        )
        return episode, arm, treatment.pins

    def _action(self, occasion: Occasion | None, arm: ServedArm) -> Action | None:
        if occasion is None:
            return None
        rate = arm.actions.rates[occasion]
        return Action(occasion=occasion, spoke=self._random.random() < rate, probability=rate)


async def load_episodes(transaction: Transaction, of: Iterable[DecisionContext | Episode]) -> None:
    await transaction.load(EPISODES, [(each.agent_id, each.conversation_id) for each in of])


async def record_decisions(transaction: Transaction, draft: PendingDecision) -> None:
    """Counts on from what is stored, which may have moved since the draft was made."""
    episode, interaction = draft.episode.model_copy(), draft.interaction
    if stored := await transaction.get(EPISODES, episode.agent_id, episode.conversation_id):
        episode.turns, episode.last_reply_id = stored.turns, stored.last_reply_id
        if stored.draw.episode_id == episode.draw.episode_id:
            episode.replies = stored.replies
    if draft.decision.should_respond:
        episode.replies += 1
        episode.turns += 1
        interaction.turn, interaction.follows = episode.turns, episode.last_reply_id
        episode.last_reply_id = interaction.interaction_id
        episode.last_reply_at = interaction.created_at
    transaction.put(EPISODES, episode)
    record(transaction, interaction)
    transaction.on_commit(_DECISIONS.inc)
