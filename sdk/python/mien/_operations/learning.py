"""What has been learned, and the controls on it."""

from typing import Unpack

from mien import models
from mien._call import Call
from mien._fields import (
    Paging,
)
from mien._operations._helpers import as_model, nothing, path_of
from mien.models import Page


def status() -> Call[models.Status]:
    """What each tier of learning is doing, and the backlog of events."""
    return Call("GET", "/api/learning/status", as_model(models.Status))


def get_summary(agent_id: str) -> Call[models.AgentSummary]:
    """What an agent has learned from."""
    return Call("GET", path_of("/api/learning/agents/{}", agent_id), as_model(models.AgentSummary))


def list_summaries(**paging: Unpack[Paging]) -> Call[Page[models.AgentSummary]]:
    """The summaries of the agents that this key reaches, by id."""
    return Call("GET", "/api/learning/agents", as_model(Page[models.AgentSummary]), query=paging)


def get_reward(agent_id: str, interaction_id: str) -> Call[models.InteractionSummary]:
    """One reply's reward, the parts that made it, and its feedback by step."""
    path = path_of("/api/learning/agents/{}/interactions/{}", agent_id, interaction_id)
    return Call("GET", path, as_model(models.InteractionSummary))


def list_policies(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.PolicyVersion]]:
    """An agent's policy versions, newest first, each with what changed and why."""
    path = path_of("/api/learning/agents/{}/policies", agent_id)
    return Call("GET", path, as_model(Page[models.PolicyVersion]), query=paging)


def rollback(agent_id: str, version: int) -> Call[models.PolicyVersion]:
    """Serve an earlier version again, frozen until `resume`. Version 0 is the owner's settings."""
    path = path_of("/api/learning/agents/{}/rollback", agent_id)
    return Call("POST", path, as_model(models.PolicyVersion), {"version": version})


def resume(agent_id: str) -> Call[models.PolicyVersion]:
    """Let a frozen agent serve what it has learned again."""
    path = path_of("/api/learning/agents/{}/resume", agent_id)
    return Call("POST", path, as_model(models.PolicyVersion))


def approve(agent_id: str, version: int | None = None) -> Call[models.PolicyVersion]:
    """Serve the suggestion that a version made: by default, the newest."""
    path = path_of("/api/learning/agents/{}/approve", agent_id)
    return Call(
        "POST", path, as_model(models.PolicyVersion), {"version": version}, repeatable=False
    )


def get_policy(agent_id: str, version: int) -> Call[models.PolicyVersion]:
    """One version, unless it has been thinned out."""
    path = path_of("/api/learning/agents/{}/policies/{}", agent_id, str(version))
    return Call("GET", path, as_model(models.PolicyVersion))


def name_version(agent_id: str, version: int, name: str | None) -> Call[models.PolicyVersion]:
    """Name a version, which keeps it for good."""
    path = path_of("/api/learning/agents/{}/policies/{}", agent_id, str(version))
    return Call("PATCH", path, as_model(models.PolicyVersion), {"name": name})


def list_days(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.Day]]:
    """An agent's interactions and feedback by day, newest first."""
    path = path_of("/api/learning/agents/{}/days", agent_id)
    return Call("GET", path, as_model(Page[models.Day]), query=paging)


def list_actions(agent_id: str, **paging: Unpack[Paging]) -> Call[Page[models.PastAction]]:
    """What an agent did, newest first, and how each was received."""
    path = path_of("/api/learning/agents/{}/actions", agent_id)
    return Call("GET", path, as_model(Page[models.PastAction]), query=paging)


def get_conversation(agent_id: str, conversation_id: str) -> Call[models.ConversationSummary]:
    """The feedback on one agent's part in a conversation."""
    path = path_of("/api/learning/agents/{}/conversations/{}", agent_id, conversation_id)
    return Call("GET", path, as_model(models.ConversationSummary))


def get_relationship(agent_id: str, user_id: str) -> Call[models.Relationship]:
    """How strong a user's tie to an agent is now."""
    path = path_of("/api/learning/agents/{}/relationships/{}", agent_id, user_id)
    return Call("GET", path, as_model(models.Relationship))


def exclude_rater(user_id: str, agent_id: str | None = None) -> Call[None]:
    """Take a rater's votes, past and future, out of one agent or out of all."""
    body = {"userId": user_id, "agentId": agent_id}
    return Call("POST", "/api/learning/exclusions", nothing, body)


def readmit_rater(user_id: str, agent_id: str | None = None) -> Call[None]:
    """Undo `exclude_rater`."""
    query = {"userId": user_id, "agentId": agent_id}
    return Call("DELETE", "/api/learning/exclusions", nothing, query=query)


def list_exclusions(**paging: Unpack[Paging]) -> Call[Page[models.Exclusion]]:
    """The raters who are excluded."""
    return Call("GET", "/api/learning/exclusions", as_model(Page[models.Exclusion]), query=paging)


def forget_taste(agent_id: str, user_id: str) -> Call[None]:
    """Treat a user as a stranger again. Their votes still count for the agent."""
    return Call("DELETE", path_of("/api/learning/agents/{}/tastes/{}", agent_id, user_id), nothing)
