"""Simulates visitors who decide and vote, and records what Mien must hold afterwards."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from benchmarks.faults.cluster import Cluster
from mien import ApiError, AsyncClient, Client, UnreachableError, every_item
from tests.support.harness import ADMIN_KEY
from tests.support.processes import Process
from tests.support.waiting import eventually

T = TypeVar("T")

AGENTS = [f"agent-{number}" for number in range(6)]
VISITORS = 4
_SECONDS_BETWEEN_VISITS = 0.25
_A_HANG = 30


@dataclass
class Seen:
    """The failures and the slowest answer since the last fault began."""

    failures: Counter[str] = field(default_factory=Counter)
    slowest: float = 0.0


class Load:
    def __init__(self, cluster: Cluster, key: str, random: Random) -> None:
        self._cluster, self._random, self._numbers = cluster, random, itertools.count()
        self._clients = {
            process.url: AsyncClient(process.url, key, retries=0, timeout=_A_HANG)
            for own in cluster.replicas.values()
            for process in own
        }
        self._under_way: Counter[str] = Counter()
        self._visiting = asyncio.Semaphore(VISITORS)
        self.avoided: set[str] = set()
        self.votes: dict[str, set[str]] = {agent_id: set() for agent_id in AGENTS}
        self.decisions: set[str] = set()
        self.versions = dict.fromkeys(AGENTS, 0)
        self.seen = Seen()

    @property
    def count(self) -> int:
        return sum(map(len, self.votes.values()))

    async def visit_for_ever(self) -> None:
        while True:
            async with self._visiting:
                await self._visit(self._random.choice(AGENTS))
            await asyncio.sleep(_SECONDS_BETWEEN_VISITS)

    async def _visit(self, agent_id: str) -> None:
        newest_before = self.versions[agent_id]
        decision = await self.call_with_retries("agent", lambda api: api.decide(agent_id))
        assert decision.policy_version >= newest_before, f"{agent_id}'s version went backwards"
        self.versions[agent_id] = max(self.versions[agent_id], decision.policy_version)
        self.decisions.add(decision.interaction_id)
        # With no user, each record is its own rater, so one that is counted twice would show.
        id_, reply = f"f{next(self._numbers)}", decision.interaction_id
        await self.call_with_retries(
            "feedback", lambda api: api.feedback(id=id_, interaction_id=reply, rating="up")
        )
        self.votes[agent_id].add(id_)

    async def call_with_retries(
        self, service: str, call: Callable[[AsyncClient], Awaitable[T]]
    ) -> T:
        """Calls either replica until it answers. Only a 503 or a dead port is retried."""
        while True:
            urls = [each.url for each in self._cluster.replicas[service]]
            url = self._random.choice([each for each in urls if each not in self.avoided] or urls)
            self._under_way[url] += 1
            started = time.monotonic()
            try:
                return await call(self._clients[url])
            except (UnreachableError, ApiError) as error:
                assert getattr(error, "status", 503) == 503, error  # noqa: PT017
                self.seen.failures["503" if isinstance(error, ApiError) else "cut off"] += 1
            finally:
                self._under_way[url] -= 1
                self.seen.slowest = max(self.seen.slowest, time.monotonic() - started)
                assert self.seen.slowest < _A_HANG, f"a request to {service} hung"
            await asyncio.sleep(0.1)

    async def avoid(self, process: Process) -> None:
        """Stops sending to a replica, as a load balancer does when one fails its probes."""
        self.avoided.add(process.url)
        await eventually(lambda: not self._under_way[process.url])

    async def wait_for_votes(self, votes: int = 20) -> None:
        goal = self.count + votes
        await eventually(lambda: self.count >= goal)

    async def wait_until_learned(self) -> None:
        """Waits until every vote so far is in a policy that is being served."""
        for agent_id, count in {id_: len(own) for id_, own in self.votes.items()}.items():
            await eventually(
                lambda id_=agent_id: self.call_with_retries(
                    "agent", lambda api: api.get_agent(id_)
                ),
                lambda agent, count=count: agent.behavior_policy.feedback_count >= count,
                patience=180,
                pause=0.25,
            )

    async def check_counts(self) -> None:
        for _ in range(VISITORS):
            await self._visiting.acquire()
        await self.wait_until_learned()
        await eventually(
            lambda: self.call_with_retries("learning", lambda api: api.status()),
            lambda now: (
                now.backlog.lag
                and not now.backlog.unsent
                and not any(each.events for each in now.backlog.lag if each.consumer != "trainer")
            ),
            pause=0.25,
        )
        await asyncio.to_thread(self._compare)
        for _ in range(VISITORS):
            self._visiting.release()

    def _compare(self) -> None:
        feedback, agent, learning = (
            Client(own[0].url, ADMIN_KEY) for own in self._cluster.replicas.values()
        )
        logged: set[str] = set()
        for agent_id, votes in self.votes.items():
            assert {one.id for one in every_item(feedback.list_feedback, agent_id)} == votes
            own = {one.interaction_id for one in every_item(agent.list_interactions, agent_id)}
            summary, logged = learning.get_summary(agent_id), logged | own
            assert summary.policy
            counted = (
                summary.feedback.total,
                summary.rated_episodes,
                summary.policy.feedback_count,
            )
            assert counted == (len(votes),) * 3, f"{agent_id}: {counted} of {len(votes)} votes"
            assert summary.interactions == len(own)
        assert logged >= self.decisions
