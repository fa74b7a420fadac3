"""Pools the evidence of an archetype's agents into a prior, with each as a random effect.

A pool spans agents, so a background task writes it and consumers only read it.
"""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from mien.models import TRAITS
from mien.models.base import Model
from mien.models.steering import DEFAULT_TRAIT_VALUE
from mien_learning.online.evidence.agent_stats import AGENT_STATS, Profile
from mien_learning.online.style import regression
from mien_learning.online.style.information import Array, Information, marginalize, zeros
from mien_learning.online.style.learner import LEARNERS, Learner
from mien_shared.infra.store import Collection, Transaction, Writer, fetch_page
from mien_shared.infra.store.collection import BY_KEY

_SIZE = regression.size_for(TRAITS)

_UNRELATED = 1e4
_FEWEST_OTHER_OWNERS = 3
_MOST_OWNERS_TRACKED = 16
_AGENTS_A_TRANSACTION = 200


class Member(Model):
    """One agent's contribution to its archetype's pool."""

    agent_id: str
    archetype: str
    influence: Annotated[Information, Field(alias="say")]
    counted_owner: str | None = None

    @classmethod
    def of(cls, learner: Learner, archetype: str) -> Self:
        influence = marginalize(learner.own_evidence(TRAITS), regression.AGENTS_DIFFER)
        return cls(agent_id=learner.agent_id, archetype=archetype, influence=influence)


class Archetype(Model):
    """The summed evidence of the agents that share an archetype."""

    name: str
    evidence: Information = Field(default_factory=lambda: zeros(_SIZE))
    agents: int = 0
    owners: dict[str, int] = Field(default_factory=dict)
    """How many agents each owner has.

    Only enough owners are kept to know that there are several.
    """

    def admit(self, member: Member, owner_id: str | None) -> None:
        self.evidence = self.evidence + member.influence
        self.agents += 1
        if owner_id and (owner_id in self.owners or len(self.owners) < _MOST_OWNERS_TRACKED):
            self.owners[owner_id] = self.owners.get(owner_id, 0) + 1
            member.counted_owner = owner_id

    def remove(self, member: Member) -> None:
        self.evidence = self.evidence - member.influence
        self.agents -= 1
        if owner_id := member.counted_owner:
            self.owners[owner_id] = self.owners.get(owner_id, 1) - 1
            if not self.owners[owner_id]:
                del self.owners[owner_id]

    def prior_for(self, owner_id: str | None, settings: dict[str, float]) -> Array | None:
        """Returns the prior for a new agent.

        It is None if the pool has so few other owners that it would reveal one of their agents.
        """
        if not self.agents or 0 < len(self.owners.keys() - {owner_id}) < _FEWEST_OTHER_OWNERS:
            return None
        variances = np.zeros(_SIZE)
        for index, name in enumerate(TRAITS):
            if settings[name] != DEFAULT_TRAIT_VALUE:  # the owner has made up their own mind
                variances[regression.block(index)] = _UNRELATED
        return marginalize(self.evidence, variances)


ARCHETYPES = Collection("learning_archetypes", Archetype, key=("name",), holds="projection")
MEMBERS = Collection(
    "learning_members", Member, key=("agent_id",), holds="projection", agent_field="agent_id"
)


def pool_of(profile: Profile | None) -> str | None:
    """Returns the archetype that the agent shares its evidence with, if any."""
    takes_part = profile and profile.share_with_archetype and not profile.deleted
    return profile.archetype if profile and takes_part else None


async def inherit(transaction: Transaction, learner: Learner, profile: Profile, tick: int) -> None:
    """Starts a copied agent from its original's evidence, and any other from its archetype's."""
    if profile.adopted_from:
        original = await transaction.get(LEARNERS, profile.adopted_from)
        if original is None or not original.rated_episodes or not profile.inherits_evidence:
            return
        learner.inherited = original.own_evidence(TRAITS)
        learner.best.traits = {k: x for k, x in original.best.traits.items() if k in TRAITS}
    elif (name := pool_of(profile)) and (archetype := await transaction.get(ARCHETYPES, name)):
        learner.inherited = archetype.prior_for(profile.owner_id, profile.traits)
    else:
        return
    learner.inherited_at = learner.age.tick = max(tick, learner.age.tick)


async def update_pools(writer: Writer) -> bool:
    """Updates a page of agents' contributions, and returns whether more are waiting."""
    learners, more = await fetch_page(
        writer.store, LEARNERS, "unpooled", limit=_AGENTS_A_TRANSACTION
    )
    keys = [(learner.agent_id,) for learner in learners]

    async def work(transaction: Transaction) -> None:
        await transaction.load(LEARNERS, keys)
        await transaction.load(AGENT_STATS, keys)
        await transaction.load(MEMBERS, keys)
        for (agent_id,) in keys:
            await _pool(transaction, agent_id)

    if keys:
        await writer.run(work)
    return more is not None


async def _pool(transaction: Transaction, agent_id: str) -> None:
    learner, stats = (
        await transaction.get(LEARNERS, agent_id),
        await transaction.get(AGENT_STATS, agent_id),
    )
    if former := await transaction.get(MEMBERS, agent_id):
        await leave(transaction, former)
    if learner is None:  # it has just been erased
        return
    if stats and (name := pool_of(stats.profile)) and learner.rated_episodes:
        member = Member.of(learner, name)
        (await transaction.edit(ARCHETYPES, name)).admit(member, stats.owner_id)
        transaction.put(MEMBERS, member)
    learner.is_pooled = True
    transaction.put(LEARNERS, learner)


async def leave(transaction: Transaction, member: Member) -> None:
    if archetype := await transaction.get(ARCHETYPES, member.archetype):
        archetype.remove(member)
        transaction.put(ARCHETYPES, archetype)
    transaction.delete(MEMBERS, member)


async def recompute_pools(transaction: Transaction) -> None:
    """Rebuilds every archetype's sums from its members."""
    for archetype in await transaction.find(ARCHETYPES, BY_KEY):
        transaction.put(ARCHETYPES, Archetype(name=archetype.name))
    for member in await transaction.find(MEMBERS, BY_KEY):
        owner_id, member.counted_owner = member.counted_owner, None
        (await transaction.edit(ARCHETYPES, member.archetype)).admit(member, owner_id)


async def leave_archetypes(transaction: Transaction, members: list[Member]) -> None:
    for member in members:
        await leave(transaction, member)
