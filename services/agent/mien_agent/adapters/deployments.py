"""Each adapter that a policy names, and what its server last said of it."""

from mien.models import AdapterPin, Hosting
from mien.models.base import Time
from mien_shared.events.states import PolicyState
from mien_shared.infra.store import Collection, Transaction


class Deployment(Hosting):
    agent_id: str
    adapter: AdapterPin
    check_at: Time
    wanted_at: Time
    """When a policy was last seen to name it."""


DEPLOYMENTS = Collection(
    "agent_adapters",
    Deployment,
    key=("agent_id", "provider", "served_as"),
    holds="plumbing",
    indexes={"check": ("check_at",)},
    agent_field="agent_id",
)


async def request_deployment(transaction: Transaction, policy: PolicyState) -> None:
    for adapter, route in policy.adapters if not policy.deleted else ():
        if (
            await transaction.get(DEPLOYMENTS, policy.agent_id, route.provider, adapter.served_as)
            is None
        ):
            berth = Deployment(
                agent_id=policy.agent_id,
                model=f"{adapter.name}@{adapter.version}",
                provider=route.provider,
                served_as=adapter.served_as,
                adapter=adapter,
                check_at=transaction.now(),
                wanted_at=transaction.now(),
            )
            transaction.put(DEPLOYMENTS, berth)
