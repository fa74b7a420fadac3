"""Agents made ready to serve, kept until their profile or policy changes."""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass

from mien_agent.profiles.collections import POLICIES, PROFILES, current_policy
from mien_shared.events.states import AgentState, PolicyState
from mien_shared.infra.store import Store
from mien_shared.maths.policy.serving import PolicySampler

_MOST_KEPT = 2000


@dataclass(frozen=True, slots=True)
class CachedAgent:
    profile: AgentState
    policy: PolicyState | None
    server: PolicySampler


class AgentCache:
    """Saves the parsing and the maths, and never the read: no replica serves a stale version."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: OrderedDict[str, tuple[tuple[int, int], CachedAgent]] = OrderedDict()

    async def ready(self, agent_ids: Iterable[str]) -> dict[str, CachedAgent]:
        keys = list(set(agent_ids))
        policies = {row.key: row for row in await self._store.get_many(POLICIES, keys)}
        found = {}
        for row in await self._store.get_many(PROFILES, keys):
            policy_row = policies.get(row.key)
            revisions = (row.revision, policy_row.revision if policy_row else 0)
            kept = self._kept.pop(row.key, None)
            if kept is None or kept[0] != revisions:
                profile = PROFILES.read(row.text)
                policy = current_policy(
                    profile, POLICIES.read(policy_row.text) if policy_row else None
                )
                kept = revisions, CachedAgent(profile, policy, PolicySampler(profile, policy))
            self._kept[row.key] = kept
            found[row.key] = kept[1]
        while len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        return found
