"""Making decisions, and logging each before its id leaves."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from mien.models import Decision, Draw
from mien_agent.compiler.compile import compile_behavior
from mien_agent.compiler.rules import RuleSet
from mien_agent.decisions.episodes import EPISODES, Episode
from mien_agent.decisions.lineup import Lineup, Ready
from mien_agent.interactions.collections import record
from mien_agent.profiles.collections import reached
from mien_shared.auth.callers import Caller
from mien_shared.auth.signing import TokenClaims
from mien_shared.events.states import InteractionState
from mien_shared.problems import Problem
from mien_shared.runtime import Runtime
from mien_shared.store import Transaction


@dataclass(frozen=True, slots=True)
class Turn:
    caller: Caller
    agent_id: str
    conversation_id: str
    user_id: str | None


class Decider:
    def __init__(self, runtime: Runtime, rules: RuleSet) -> None:
        self._signer = runtime.signer
        self._random = runtime.random
        self._token_life = timedelta(seconds=runtime.settings.token_ttl)
        self._rules = rules
        self._lineup = Lineup(runtime.store)

    async def decide(self, transaction: Transaction, turns: list[Turn]) -> list[Decision | Problem]:
        agents = await self._lineup.ready(turn.agent_id for turn in turns)
        await transaction.load(EPISODES, [(turn.agent_id, turn.conversation_id) for turn in turns])
        outcomes: list[Decision | Problem] = []
        for turn in turns:
            try:
                agent = agents.get(turn.agent_id)
                reached(turn.caller, turn.agent_id, agent.profile if agent else None)
                outcomes.append(await self._decide_one(transaction, turn, agents[turn.agent_id]))
            except Problem as problem:
                outcomes.append(problem)
        return outcomes

    async def _decide_one(self, transaction: Transaction, turn: Turn, agent: Ready) -> Decision:
        agent_id, profile, now = turn.agent_id, agent.profile, transaction.now()
        episode = await transaction.get(EPISODES, agent_id, turn.conversation_id)
        if episode is None or not episode.goes_on(profile, agent.policy, now):
            episode = self._begin(turn, agent, now)
        episode.replies += 1
        episode.last_reply_at = now
        transaction.put(EPISODES, episode)

        interaction = InteractionState(
            interaction_id=self._signer.issue_id("ix", agent_id, turn.conversation_id),
            agent_id=agent_id,
            conversation_id=turn.conversation_id,
            user_id=turn.user_id,
            created_at=now,
            draw=episode.draw,
        )
        record(transaction, interaction)

        is_owner = turn.user_id is not None and turn.user_id == profile.owner_id
        claims = TokenClaims(
            agent_id, turn.conversation_id, turn.user_id, "owner" if is_owner else "user"
        )
        behavior = compile_behavior(self._rules, episode.draw.traits)
        return Decision(
            interaction_id=interaction.interaction_id,
            conversation_id=turn.conversation_id,
            episode_id=episode.draw.episode_id,
            policy_version=episode.draw.policy_version,
            traits=episode.draw.traits,
            system_prompt=behavior.system_prompt(profile.persona),
            style_prompt=behavior.style_prompt,
            params=behavior.params,
            feedback_token=self._signer.issue_token(claims, now + self._token_life),
        )

    def _begin(self, turn: Turn, agent: Ready, now: datetime) -> Episode:
        drawn = agent.sampler.draw(self._random)
        draw = Draw(
            episode_id=self._signer.issue_id("ep", turn.agent_id, turn.conversation_id),
            started_at=now,
            generation=agent.profile.generation,
            policy_version=agent.policy.version if agent.policy else 0,
            arm=drawn.arm,
            probability=drawn.probability,
            traits=drawn.traits,
        )
        return Episode(
            agent_id=turn.agent_id,
            conversation_id=turn.conversation_id,
            draw=draw,
            last_reply_at=now,
        )
