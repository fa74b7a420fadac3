"""Making decisions, and logging each before its id leaves."""

from dataclasses import dataclass
from datetime import timedelta

from mien.models import Decision, Draw
from mien_agent.compiler.compile import compile_behavior
from mien_agent.compiler.rules import RuleSet
from mien_agent.decisions.episodes import EPISODES, Episode
from mien_agent.interactions.collections import record
from mien_agent.profiles.collections import POLICIES, PROFILES, in_force, reached
from mien_shared.auth.callers import Caller
from mien_shared.auth.signing import TokenClaims
from mien_shared.events.states import AgentState, InteractionState, PolicyState
from mien_shared.policy.draws import Sampler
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

    async def decide(self, transaction: Transaction, turns: list[Turn]) -> list[Decision | Problem]:
        agents = [(turn.agent_id,) for turn in turns]
        await transaction.load(PROFILES, agents)
        await transaction.load(POLICIES, agents)
        await transaction.load(EPISODES, [(turn.agent_id, turn.conversation_id) for turn in turns])
        outcomes: list[Decision | Problem] = []
        for turn in turns:
            try:
                outcomes.append(await self._decide_one(transaction, turn))
            except Problem as problem:
                outcomes.append(problem)
        return outcomes

    async def _decide_one(self, transaction: Transaction, turn: Turn) -> Decision:
        agent_id, now = turn.agent_id, transaction.now()
        profile = reached(turn.caller, agent_id, await transaction.get(PROFILES, agent_id))
        policy = in_force(profile, await transaction.get(POLICIES, agent_id))
        episode = await transaction.get(EPISODES, agent_id, turn.conversation_id)
        if episode is None or not episode.goes_on(profile, policy, now):
            episode = self._begin(transaction, turn, profile, policy)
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

    def _begin(
        self, transaction: Transaction, turn: Turn, profile: AgentState, policy: PolicyState | None
    ) -> Episode:
        drawn, now = Sampler(profile, policy).draw(self._random), transaction.now()
        draw = Draw(
            episode_id=self._signer.issue_id("ep", turn.agent_id, turn.conversation_id),
            started_at=now,
            generation=profile.generation,
            policy_version=policy.version if policy else 0,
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
