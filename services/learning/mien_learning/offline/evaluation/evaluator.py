"""Answers an evaluation query, using only the logs and policies that its caller may see."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from typing import TypeVar

from mien.models import (
    ChoiceLog,
    Comparison,
    ComparisonQuery,
    Logs,
    Period,
    PolicyEvaluation,
    PolicyQuery,
    RewardReport,
    RewardsQuery,
)
from mien_learning.offline.choice_logs import choice_logs
from mien_learning.offline.datasets.storage import DatasetStore
from mien_learning.offline.evaluation import choices, rewards
from mien_learning.offline.evaluation.assessment import AnyLogs, Subject, assess, contrast
from mien_learning.offline.evaluation.choices import ChoiceLogs
from mien_learning.offline.evaluation.episodes import EpisodeLogs, rated_episodes
from mien_learning.offline.evaluation.rewards import TimedReward
from mien_learning.offline.evaluation.significance import compare, means_by_unit
from mien_learning.offline.registry.registry import Registry
from mien_learning.online.choices.choice_stats import SCORERS
from mien_learning.online.evidence.agent_stats import Profile, agent_stats_for
from mien_learning.online.policies.collections import VERSIONS
from mien_shared.infra.auth.callers import Caller, no_such_agent
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.scorers.cache import decoded
from mien_shared.infra.store import fetch
from mien_shared.maths.policy.serving import PolicySampler
from mien_shared.problems import Problem

T = TypeVar("T")

_MOST_LOGS = 20_000
_MOST_REWARDS = 200_000
_AGENT, _VERSION = "agent:", "version:"
_HAS_SEEN = (
    "{} may have been trained on some of these logs, which would flatter it. "
    "Use its dataset's eval split, or later dates."
)
_ONLINE_HAS_SEEN = (
    "The online scorer was fitted to these logs, which flatters it. `logged` is what it earned."
)


class Evaluator:
    def __init__(
        self, runtime: Runtime, dataset_store: DatasetStore, registry: Registry, caller: Caller
    ) -> None:
        self._store, self._encoder = runtime.store, runtime.encoder
        self._dataset_store, self._registry, self._caller = dataset_store, registry, caller

    async def policy(self, query: PolicyQuery) -> PolicyEvaluation:
        logs = await self._logs(query)
        return await asyncio.to_thread(assess, logs, await self._subject(query.policy, query, logs))

    async def comparison(self, query: ComparisonQuery) -> Comparison:
        names = (query.a, query.b)
        if any(name.startswith(_AGENT) for name in names):
            if not all(name.startswith(_AGENT) for name in names) or query.dataset:
                raise Problem(422, "b: an agent is compared only with another, and on no dataset")
            sides = [
                await self._earned(name.removeprefix(_AGENT), query.choice, query) for name in names
            ]
            a, b = (
                means_by_unit([e.unit for e in side], [e.reward for e in side]) for side in sides
            )
            comparison = compare(names, a, b)
            comparison.notes.append(
                "Mien did not deal users to these agents, so their audiences may differ too."
            )
            return comparison
        logs = await self._logs(query)
        first, second = [await self._subject(name, query, logs) for name in names]
        seed = query.seed if query.design == "split" else None
        return await asyncio.to_thread(contrast, logs, first, second, seed)

    async def rewards(self, query: RewardsQuery) -> RewardReport:
        earned = await self._earned(query.agent_id, query.choice, query)
        report = await asyncio.to_thread(rewards.report, query, earned)
        report.notes += [f"Only the newest {_MOST_REWARDS:,} are here."] * (
            len(earned) == _MOST_REWARDS
        )
        return report

    async def _earned(self, agent_id: str, choice: str | None, period: Period) -> list[TimedReward]:
        await agent_stats_for(self._store, self._caller, agent_id)
        earned = await _first(
            rewards.timed_rewards(self._store, agent_id, choice, period), _MOST_REWARDS
        )
        return _some(earned, f"{agent_id} has no rated {f'choice {choice}' if choice else 'reply'}")

    async def _logs(self, source: Logs) -> AnyLogs:
        logs: list[ChoiceLog]
        if source.dataset:
            dataset = await self._dataset_store.catalog.find(self._caller, source.dataset)
            logs = await self._dataset_store.choices_in(dataset, source.split, source.choice)
            return ChoiceLogs(
                _some(logs[-_MOST_LOGS:], f"the {source.split} split has no such choice"),
                self._encoder,
            )
        agent_id, profile = await self._agent(source)
        if source.choice:
            logs = await _first(
                choice_logs(self._store, agent_id, source.choice, source, Counter()), _MOST_LOGS
            )
            return ChoiceLogs(
                _some(logs, f"{agent_id} has no rated choice {source.choice}"), self._encoder
            )
        episodes = await rated_episodes(self._store, agent_id, profile, source, _MOST_LOGS)
        lack = (
            f"a model needs its `choice` named, and {agent_id} has no rated episode that explored"
        )
        return EpisodeLogs(_some(episodes, lack))

    async def _agent(self, source: Logs) -> tuple[str, Profile]:
        if source.agent_id is None:
            raise Problem(
                422, "agentId: needed, unless a dataset is named and the policy is not `online`"
            )
        if profile := (await agent_stats_for(self._store, self._caller, source.agent_id)).profile:
            return source.agent_id, profile
        raise no_such_agent(source.agent_id)

    async def _subject(self, name: str, source: Logs, logs: AnyLogs) -> Subject:
        if name == "logged":
            return Subject(name, None)
        if isinstance(logs, EpisodeLogs):
            return await self._version(name, source)
        if name == "fallback" and not any(log.fallback for log in logs.logs):
            raise Problem(409, "policy: these logs have no fallback")
        if name in ("fallback", "uniform"):
            return Subject(name, choices.fallback if name == "fallback" else choices.uniform)
        if name == "online":
            state = await fetch(
                self._store, SCORERS, (await self._agent(source))[0], source.choice or ""
            )
            if not (state and state.safetensors_base64):
                raise Problem(409, "policy: this choice has no online scorer yet")
            scored = choices.scored_by(decoded(state.safetensors_base64))
            return Subject(
                name,
                scored,
                (_ONLINE_HAS_SEEN,),
            )
        model, file = await self._registry.find_file(self._caller, name.removeprefix("model:"))
        name, trained_on = f"{model.name}@{model.version}", model.dataset
        times = [log.created_at for log in logs.logs if log.created_at]
        has_seen = bool(
            trained_on and trained_on.last_at and times and min(times) <= trained_on.last_at
        )
        if trained_on and source.dataset and source.split == "eval":
            has_seen &= (
                trained_on.hash
                != (await self._dataset_store.catalog.find(self._caller, source.dataset)).hash
            )
        scored = choices.scored_by(await self._registry.load(model, file))
        return Subject(name, scored, (_HAS_SEEN.format(name),) * has_seen)

    async def _version(self, name: str, source: Logs) -> Subject:
        number = name.removeprefix(_VERSION)
        if not (name.startswith(_VERSION) and number.isdecimal() and len(number) < 19):
            raise Problem(
                422,
                "policy: for episodes it is `logged` or `version:N`. For any other, name a choice",
            )
        agent_id, profile = await self._agent(source)
        version = await fetch(self._store, VERSIONS, agent_id, profile.generation, int(number))
        if version is None and int(number):
            raise Problem(404, f"policy: the agent has no version {number}. See its policies")
        return Subject(name, PolicySampler(profile, version).main.distribution())


async def _first(items: AsyncIterator[T], most: int) -> list[T]:
    taken = []
    async for item in items:
        taken.append(item)
        if len(taken) == most:
            break
    return taken


def _some(items: list[T], lack: str) -> list[T]:
    if not items:
        raise Problem(409, f"There is nothing to evaluate: {lack} in that time")
    return items
