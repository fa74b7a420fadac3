"""Serves the agent's usual model while an adapter is not loaded on its server."""

from mien.models import Pins
from mien_agent.adapters.deployments import DEPLOYMENTS
from mien_agent.decisions.agent_cache import CachedAgent
from mien_shared.infra.store import Transaction
from mien_shared.maths.policy.serving import Treatment


async def without_undeployed_adapter(
    transaction: Transaction, agent: CachedAgent, treatment: Treatment
) -> Treatment:
    """Returns the treatment without its adapter and route, if the adapter is not loaded.

    An experiment is served only once all of its variants are loaded, because a variant that got the
    base model would test nothing.
    """

    async def is_loaded(pins: Pins) -> bool:
        if not (pins.adapter and pins.route):
            return True
        deployment = await transaction.get(
            DEPLOYMENTS, agent.profile.id, pins.route.provider, pins.adapter.served_as
        )
        return deployment is not None and deployment.is_loaded

    split = agent.sampler.split if treatment.assignment else None
    if split and not all([await is_loaded(branch.pins) for branch in split.branches]):
        treatment = Treatment(agent.sampler.pins)
    if await is_loaded(treatment.pins):
        return treatment
    return Treatment(treatment.pins.model_copy(update={"route": None, "adapter": None}))
