"""Keeps the trainer's copy of the reward models that learning has registered."""

from mien.models import ScoreRequest
from mien_shared.events.jobs import RewardModelState
from mien_shared.events.topics import REWARD_MODEL_UPDATED
from mien_shared.infra.auth.callers import Caller
from mien_shared.infra.bus.inbox import Inbox
from mien_shared.infra.store import Collection, Store, Transaction, fetch_pages
from mien_shared.infra.store.collection import BY_KEY
from mien_shared.problems import Problem


class RegisteredRewardModel(RewardModelState):
    @property
    def agent_id(self) -> str | None:
        return next(iter(self.agent_ids), None)


REWARD_MODELS = Collection(
    "trainer_reward_models",
    RegisteredRewardModel,
    key=("name", "version"),
    holds="projection",
    indexes={"agent": ("agent_id", "created_at")},
    agent_field="agent_id",
)


async def handle(transaction: Transaction, inbox: Inbox) -> None:
    for model in inbox.states(REWARD_MODEL_UPDATED):
        known = await transaction.get(REWARD_MODELS, model.name, model.version)
        if known is None or model.revision > known.revision:
            transaction.put(REWARD_MODELS, RegisteredRewardModel(**dict(model)))


async def find(store: Store, caller: Caller, request: ScoreRequest) -> RegisteredRewardModel:
    """Returns the newest reward model that fits the request and that the caller can reach."""
    name, _, tag = (request.model or "").partition("@")
    if request.agent_id:
        caller.require_scope(request.agent_id)
    index, prefix = ("agent", request.agent_id) if request.agent_id else (BY_KEY, name)
    async for page in fetch_pages(store, REWARD_MODELS, index, (prefix,), descending=True):
        for model in page:
            is_reached = caller.reaches(model.agent_id or "", None)
            if (
                is_reached
                and not model.deleted
                and tag in ("", "latest", model.label, str(model.version))
            ):
                return model
    if request.agent_id:
        raise Problem(
            409, f"agentId: it has no reward model. Run `mien train reward --agent {prefix}`"
        )
    raise Problem(404, f"model: there is no reward model {request.model}")
