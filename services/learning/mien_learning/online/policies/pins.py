"""Keeps pins consistent with the providers and rule sets that they name."""

from collections.abc import AsyncIterator

from mien.models import Pins
from mien_learning.online.policies.collections import POLICY_HEADS
from mien_shared.infra.lookups import CheckPins, PinUse
from mien_shared.infra.store import Store, Transaction, fetch_pages
from mien_shared.infra.store.collection import BY_KEY
from mien_shared.problems import Problem


async def pins_in_use(store: Store) -> AsyncIterator[PinUse]:
    async for page in fetch_pages(store, POLICY_HEADS, BY_KEY, ()):
        for policy in (head.policy for head in page if not head.policy.deleted):
            yield PinUse(policy.agent_id, policy.pins, None)
            if split := policy.split:
                for branch in split.branches:
                    yield PinUse(policy.agent_id, branch.pins, split.experiment_id)


async def still_servable(
    transaction: Transaction, check: CheckPins, pins: Pins
) -> tuple[Pins, list[str]]:
    """Drops the pins whose rule set or provider is gone. Returns the rest, and the reasons."""
    kept, reasons = pins.model_copy(), []
    for fields in (("rule_set",), ("route", "adapter")):
        try:
            await check(transaction, Pins(**{name: getattr(pins, name) for name in fields}))
        except Problem as problem:
            kept = kept.model_copy(update=dict.fromkeys(fields))
            reasons.append(problem.detail.partition(": ")[2].partition(". ")[0])
    return kept, reasons
