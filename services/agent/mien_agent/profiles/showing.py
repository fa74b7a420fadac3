"""An agent as its routes show it: the owner's settings, and the policy being served."""

from collections.abc import Sequence

from mien.models import Agent, BehaviorPolicy, RuleSet
from mien_agent.compiler.compile import compile_behavior
from mien_agent.compiler.rules import RuleBook
from mien_agent.profiles.collections import POLICIES, in_force
from mien_shared.events.states import AgentState, PolicyState
from mien_shared.policy.serving import Server
from mien_shared.store import Store, fetch_many


class Showing:
    def __init__(self, store: Store, book: RuleBook) -> None:
        self._store = store
        self._book = book

    async def one(self, profile: AgentState) -> Agent:
        return (await self.many([profile]))[0]

    async def many(self, profiles: Sequence[AgentState]) -> list[Agent]:
        policies = await fetch_many(self._store, POLICIES, [profile.id for profile in profiles])
        rules = (await self._book.served()).rules
        return [_as_agent(profile, policies.get(profile.id), rules) for profile in profiles]


def _as_agent(profile: AgentState, newest: PolicyState | None, rules: RuleSet) -> Agent:
    policy = in_force(profile, newest)
    arm = Server(profile, policy).main
    behavior = BehaviorPolicy(
        version=policy.version if policy else 0,
        feedback_count=policy.feedback_count if policy else 0,
        traits=arm.best,
        action_policy=arm.actions,
        exploration=policy.exploration if policy else profile.exploration.after(0),
        fallen_back=bool(policy and policy.fallen_back),
        suggestion=policy.suggestion if policy else None,
        frozen=bool(policy and policy.frozen),
        style_prompt=compile_behavior(rules, arm.best, profile.custom_traits).style_prompt,
    )
    return Agent.model_validate(dict(profile, behavior_policy=behavior), extra="ignore")
