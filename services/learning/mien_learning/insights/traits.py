"""Builds each trait's history over an agent's versions, with the learner's uncertainty."""

import asyncio
from bisect import bisect_left
from itertools import accumulate

from mien.models import TraitEstimate, TraitHistory, TraitPoint
from mien_learning.online.policies.collections import POLICY_HEADS, VERSIONS, Version
from mien_shared.infra.store import Store, fetch, fetch_page
from mien_shared.infra.store.collection import BY_KEY, encode_key
from mien_shared.maths.policy.bounds import hard_bounds
from mien_shared.maths.policy.thompson import Belief, chances

_MOST_POINTS = 128
_VALUES = [step / 25 for step in range(26)]


async def trait_history(store: Store, agent_id: str) -> TraitHistory:
    if (head := await fetch(store, POLICY_HEADS, agent_id)) is None:
        return TraitHistory(points=[], bounds={})
    prefix, last = (agent_id, head.policy.generation), head.policy.version

    async def first_from(version: int) -> list[Version]:
        after = encode_key(*prefix, version - 1)
        return (await fetch_page(store, VERSIONS, BY_KEY, prefix, limit=1, after=after))[0]

    first = min([last, *(one.version for one in await first_from(1))])
    # A power of two, so that the points stay where they are as versions are added.
    stride = 1 << ((last - first) // _MOST_POINTS).bit_length()
    found = await asyncio.gather(*map(first_from, [*range(first, last, stride), last]))
    versions = {one.version: one for page in found for one in page}
    return TraitHistory(
        points=list(map(_point, versions.values())), bounds=hard_bounds(head.profile)
    )


def _point(version: Version) -> TraitPoint:
    beliefs = version.arms[-1].beliefs
    traits = {name: _estimate(value, beliefs.get(name)) for name, value in version.traits.items()}
    return TraitPoint(version=version.version, created_at=version.created_at, traits=traits)


def _estimate(value: float, belief: Belief | None) -> TraitEstimate:
    if belief is None:
        return TraitEstimate(value=value, low=None, high=None)
    below = list(accumulate(chances(belief, _VALUES, spread=1)))
    low, high = (_VALUES[bisect_left(below, share)] for share in (0.1, 0.9))
    return TraitEstimate(value=value, low=low, high=high)
