"""What is served while an adapter is not on its server."""

from mien.models import Pins
from mien_agent.adapters.deployments import DEPLOYMENTS
from mien_agent.decisions.agent_cache import CachedAgent
from mien_shared.infra.store import Transaction
from mien_shared.maths.policy.serving import Treatment


async def without_undeployed_adapter(
    transaction: Transaction, agent: CachedAgent, treatment: Treatment
) -> Treatment:
    """An experiment waits for all its sides: a side that got the base model would be no test."""

    async def is_hosted(pins: Pins) -> bool:
        if not (pins.adapter and pins.route):
            return True
        berth = await transaction.get(
            DEPLOYMENTS, agent.profile.id, pins.route.provider, pins.adapter.served_as
        )
        return berth is not None and berth.is_loaded

    split = agent.server.split if treatment.assignment else None
    if split and not all([await is_hosted(branch.pins) for branch in split.branches]):
        treatment = Treatment(agent.server.pins)
    if await is_hosted(treatment.pins):
        return treatment
    return Treatment(treatment.pins.model_copy(update={"route": None, "adapter": None}))
