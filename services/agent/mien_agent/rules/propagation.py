"""Copies an archetype's bounds into the profiles of its agents.

A decision then finds them with no further read, and learning sees them as it sees any edit.
"""

from functools import partial

from mien_agent.profiles.changes import revise
from mien_agent.profiles.collections import PROFILES
from mien_agent.rules.collections import RULES, built_in_bounds, lock_rules
from mien_shared.infra.store import Transaction, Writer, fetch, fetch_page

_AGENTS_A_TRANSACTION = 200


async def propagate(writer: Writer, archetype: str) -> None:
    before = await fetch(writer.store, RULES, archetype)

    async def copy_to(agent_ids: list[str], is_last: bool, transaction: Transaction) -> None:
        rules = await lock_rules(transaction, archetype)
        await transaction.load(PROFILES, [(agent_id,) for agent_id in agent_ids])
        for agent_id in agent_ids:
            profile = await transaction.get(PROFILES, agent_id)
            if (
                profile
                and profile.archetype == archetype
                and profile.platform_bounds != rules.bounds
            ):
                await revise(transaction, profile, {"platform_bounds": rules.bounds})
        if is_last and before and rules.bounds == before.bounds:
            rules.is_propagating = False

    after = None
    while True:
        profiles, after = await fetch_page(
            writer.store,
            PROFILES,
            "archetype",
            (archetype,),
            limit=_AGENTS_A_TRANSACTION,
            after=after,
        )
        await writer.run(partial(copy_to, [profile.id for profile in profiles], after is None))
        if after is None:
            return


async def resume_propagation(writer: Writer) -> None:
    """Finishes what a crash interrupted, and stores the built-in rules so that they are listed."""
    for archetype in built_in_bounds():
        if await fetch(writer.store, RULES, archetype) is None:
            await writer.run(partial(lock_rules, archetype=archetype))
    unfinished, _ = await fetch_page(writer.store, RULES, "spreading", limit=100)
    for rules in unfinished:
        await propagate(writer, rules.archetype)
