"""Each route of the API as a function that builds its call. Both clients are made from these."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, Unpack
from urllib.parse import quote

from mien import models
from mien._call import Call
from mien._fields import AgentFields, FeedbackFields, KeyFields, Paging, ReportFields
from mien.ids import new_id
from mien.models import Page
from mien.models.base import Model

M = TypeVar("M", bound=Model)


def _as(model: type[M]) -> Callable[[bytes], M]:
    return lambda content: model.model_validate_json(content, extra="ignore")


def _nothing(_: bytes) -> None:
    return None


def _results(content: bytes) -> list[models.BatchResult]:
    return _as(models.BatchResults)(content).results


def _path(template: str, *ids: str) -> str:
    # Dots are escaped too, or an id of ".." would be read as a step up the path.
    return template.format(*(quote(id_, safe="").replace(".", "%2E") for id_ in ids))


def _with_id(record: Model | Mapping[str, Any], prefix: str, *names: str) -> dict[str, Any]:
    """The record with an id under one of `names`, so that sending it twice stores it once."""
    fields = record.model_dump(exclude_none=True) if isinstance(record, Model) else dict(record)
    if all(fields.get(name) is None for name in names):
        fields = {k: v for k, v in fields.items() if k not in names} | {names[0]: new_id(prefix)}
    return fields


def create_agent(id: str | None = None, **settings: Unpack[AgentFields]) -> Call[models.Agent]:
    """Create an agent. Mien makes an id if none is given."""
    return Call("POST", "/api/agents", _as(models.Agent), {"id": id, **settings}, repeatable=False)


def get_agent(agent_id: str) -> Call[models.Agent]:
    """An agent's settings, and the policy that it is serving."""
    return Call("GET", _path("/api/agents/{}", agent_id), _as(models.Agent))


def list_agents(**paging: Unpack[Paging]) -> Call[Page[models.Agent]]:
    """The agents that this key reaches, by id."""
    return Call("GET", "/api/agents", _as(Page[models.Agent]), query=paging)


def update_agent(agent_id: str, **changes: Unpack[AgentFields]) -> Call[models.Agent]:
    """Change the settings given. None restores a setting's default."""
    return Call("PATCH", _path("/api/agents/{}", agent_id), _as(models.Agent), changes)


def delete_agent(agent_id: str) -> Call[None]:
    """Stop serving an agent. Its feedback and interactions stay stored."""
    return Call("DELETE", _path("/api/agents/{}", agent_id), _nothing, repeatable=False)


def decide(
    agent_id: str, *, user_id: str | None = None, conversation_id: str | None = None
) -> Call[models.Decision]:
    """Ask how the agent should behave in its next reply."""
    body = {"userId": user_id, "conversationId": conversation_id}
    return Call("POST", _path("/api/agents/{}/decisions", agent_id), _as(models.Decision), body)


def report(
    agent_id: str, interaction_id: str | None = None, **said: Unpack[ReportFields]
) -> Call[str]:
    """Report what was said, and return the interaction's id."""
    body = _with_id({"interactionId": interaction_id, **said}, "log", "interactionId")
    path = _path("/api/agents/{}/interactions", agent_id)
    return Call("POST", path, lambda content: _as(models.Reported)(content).interaction_id, body)


def report_batch(
    agent_id: str, reports: Iterable[models.Report | Mapping[str, Any]]
) -> Call[list[models.BatchResult]]:
    """Send up to 1,000 reports. A bad one refuses only itself: look at each result's `error`."""
    items = [_with_id(one, "log", "interactionId", "interaction_id") for one in reports]
    path = _path("/api/agents/{}/interactions/batch", agent_id)
    return Call("POST", path, _results, {"items": items})


def get_interaction(agent_id: str, interaction_id: str) -> Call[models.Interaction]:
    """One reply: its draw, and all that was reported of it."""
    path = _path("/api/agents/{}/interactions/{}", agent_id, interaction_id)
    return Call("GET", path, _as(models.Interaction))


def list_interactions(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.Interaction]]:
    """An agent's interactions, newest first."""
    path = _path("/api/agents/{}/interactions", agent_id)
    return Call("GET", path, _as(Page[models.Interaction]), query=paging)


def feedback(**fields: Unpack[FeedbackFields]) -> Call[str]:
    """Send feedback, and return its id once it is stored."""
    body = _with_id(fields, "fb", "id")
    return Call("POST", "/api/feedback", lambda content: _as(models.Accepted)(content).id, body)


def feedback_batch(
    items: Iterable[models.Feedback | Mapping[str, Any]],
) -> Call[list[models.BatchResult]]:
    """Send up to 1,000 records. A bad one refuses only itself: look at each result's `error`."""
    body = {"items": [_with_id(item, "fb", "id") for item in items]}
    return Call("POST", "/api/feedback/batch", _results, body)


def get_feedback(feedback_id: str) -> Call[models.FeedbackRecord]:
    """One feedback record."""
    return Call("GET", _path("/api/feedback/{}", feedback_id), _as(models.FeedbackRecord))


def list_feedback(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.FeedbackRecord]]:
    """An agent's feedback that is not withdrawn, newest first."""
    query = {"agentId": agent_id, **paging}
    return Call("GET", "/api/feedback", _as(Page[models.FeedbackRecord]), query=query)


def withdraw_feedback(feedback_id: str) -> Call[None]:
    """Take a record back, with whatever was learned from it."""
    return Call("DELETE", _path("/api/feedback/{}", feedback_id), _nothing)


def status() -> Call[models.Status]:
    """What each tier of learning is doing, and the backlog of events."""
    return Call("GET", "/api/learning/status", _as(models.Status))


def get_summary(agent_id: str) -> Call[models.AgentSummary]:
    """What an agent has learned from."""
    return Call("GET", _path("/api/learning/agents/{}", agent_id), _as(models.AgentSummary))


def list_summaries(**paging: Unpack[Paging]) -> Call[Page[models.AgentSummary]]:
    """The summaries of the agents that this key reaches, by id."""
    return Call("GET", "/api/learning/agents", _as(Page[models.AgentSummary]), query=paging)


def get_reward(agent_id: str, interaction_id: str) -> Call[models.Reward]:
    """One reply's reward, and the parts that made it."""
    path = _path("/api/learning/agents/{}/interactions/{}", agent_id, interaction_id)
    return Call("GET", path, _as(models.Reward))


def list_policies(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.PolicyVersion]]:
    """An agent's policy versions, newest first, each with what changed and why."""
    path = _path("/api/learning/agents/{}/policies", agent_id)
    return Call("GET", path, _as(Page[models.PolicyVersion]), query=paging)


def rollback(agent_id: str, version: int) -> Call[models.PolicyVersion]:
    """Serve an earlier version again, frozen until `resume`. Version 0 is the owner's settings."""
    path = _path("/api/learning/agents/{}/rollback", agent_id)
    return Call("POST", path, _as(models.PolicyVersion), {"version": version})


def resume(agent_id: str) -> Call[models.PolicyVersion]:
    """Let a frozen agent serve what it has learned again."""
    path = _path("/api/learning/agents/{}/resume", agent_id)
    return Call("POST", path, _as(models.PolicyVersion))


def create_key(role: models.Role, **grant: Unpack[KeyFields]) -> Call[models.CreatedKey]:
    """Create a key. Its secret is in the answer, and can't be read again."""
    body = {"role": role, **grant}
    return Call("POST", "/api/keys", _as(models.CreatedKey), body, repeatable=False)


def list_keys(**paging: Unpack[Paging]) -> Call[Page[models.Key]]:
    """Keys, oldest first, without their secrets."""
    return Call("GET", "/api/keys", _as(Page[models.Key]), query=paging)


def revoke_key(key_id: str) -> Call[None]:
    """Refuse a key from now on. Every service does so within two seconds."""
    return Call("DELETE", _path("/api/keys/{}", key_id), _nothing)
