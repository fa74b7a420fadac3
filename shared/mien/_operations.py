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
    agent_id: str,
    *,
    user_id: str | None = None,
    conversation_id: str | None = None,
    occasion: models.Occasion | None = None,
) -> Call[models.Decision]:
    """Ask how the agent should behave in its next reply and, given an occasion, whether to."""
    body = {"userId": user_id, "conversationId": conversation_id, "occasion": occasion}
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


def get_reward(agent_id: str, interaction_id: str) -> Call[models.InteractionSummary]:
    """One reply's reward, the parts that made it, and its feedback by step."""
    path = _path("/api/learning/agents/{}/interactions/{}", agent_id, interaction_id)
    return Call("GET", path, _as(models.InteractionSummary))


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


def approve(agent_id: str, version: int | None = None) -> Call[models.PolicyVersion]:
    """Serve the suggestion that a version made: by default, the newest."""
    path = _path("/api/learning/agents/{}/approve", agent_id)
    return Call("POST", path, _as(models.PolicyVersion), {"version": version}, repeatable=False)


def name_version(agent_id: str, version: int, name: str | None) -> Call[models.PolicyVersion]:
    """Name a version, which keeps it for good."""
    path = _path("/api/learning/agents/{}/policies/{}", agent_id, str(version))
    return Call("PATCH", path, _as(models.PolicyVersion), {"name": name})


def list_days(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.Day]]:
    """An agent's interactions and feedback by day, newest first."""
    path = _path("/api/learning/agents/{}/days", agent_id)
    return Call("GET", path, _as(Page[models.Day]), query=paging)


def list_actions(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.PastAction]]:
    """What an agent did, newest first, and how each was received."""
    path = _path("/api/learning/agents/{}/actions", agent_id)
    return Call("GET", path, _as(Page[models.PastAction]), query=paging)


def get_conversation(agent_id: str, conversation_id: str) -> Call[models.ConversationSummary]:
    """The feedback on one agent's part in a conversation."""
    path = _path("/api/learning/agents/{}/conversations/{}", agent_id, conversation_id)
    return Call("GET", path, _as(models.ConversationSummary))


def get_relationship(agent_id: str, user_id: str) -> Call[models.Relationship]:
    """How strong a user's tie to an agent is now."""
    path = _path("/api/learning/agents/{}/relationships/{}", agent_id, user_id)
    return Call("GET", path, _as(models.Relationship))


def exclude_rater(user_id: str, agent_id: str | None = None) -> Call[None]:
    """Take a rater's votes, past and future, out of one agent or out of all."""
    body = {"userId": user_id, "agentId": agent_id}
    return Call("POST", "/api/learning/exclusions", _nothing, body)


def readmit_rater(user_id: str, agent_id: str | None = None) -> Call[None]:
    """Undo `exclude_rater`."""
    query = {"userId": user_id, "agentId": agent_id}
    return Call("DELETE", "/api/learning/exclusions", _nothing, query=query)


def list_exclusions(**paging: Unpack[Paging]) -> Call[Page[models.Exclusion]]:
    """The raters who are excluded."""
    return Call("GET", "/api/learning/exclusions", _as(Page[models.Exclusion]), query=paging)


def save_preference(agent_id: str, user_id: str, text: str) -> Call[models.Preference]:
    """Have the agent keep something in mind for one user, such as "answer in Spanish"."""
    path = _path("/api/agents/{}/preferences", agent_id)
    return Call("POST", path, _as(models.Preference), {"userId": user_id, "text": text})


def list_preferences(agent_id: str, user_id: str) -> Call[models.Memory]:
    """A user's standing preferences, and the taste that has been learned for them."""
    path = _path("/api/agents/{}/preferences", agent_id)
    return Call("GET", path, _as(models.Memory), query={"userId": user_id})


def delete_preference(agent_id: str, user_id: str, preference_id: str) -> Call[None]:
    """Delete a saved or implied preference."""
    path = _path("/api/agents/{}/preferences/{}", agent_id, preference_id)
    return Call("DELETE", path, _nothing, query={"userId": user_id}, repeatable=False)


def forget_taste(agent_id: str, user_id: str) -> Call[None]:
    """Treat a user as a stranger again. Their votes still count for the agent."""
    return Call("DELETE", _path("/api/learning/agents/{}/tastes/{}", agent_id, user_id), _nothing)


def set_archetype_rules(
    archetype: str, bounds: Mapping[str, models.Bounds | Mapping[str, float]]
) -> Call[models.ArchetypeRules]:
    """Bound every agent of an archetype, from its next reply. Empty bounds lift the rules."""
    path = _path("/api/rules/archetypes/{}", archetype)
    return Call("PUT", path, _as(models.ArchetypeRules), {"bounds": bounds})


def list_archetype_rules(**paging: Unpack[Paging]) -> Call[Page[models.ArchetypeRules]]:
    """The platform's rules, by archetype."""
    return Call("GET", "/api/rules/archetypes", _as(Page[models.ArchetypeRules]), query=paging)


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
