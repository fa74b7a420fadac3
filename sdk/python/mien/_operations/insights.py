"""Watching agents learn, and finding what has gone wrong."""

from collections.abc import Mapping
from typing import Unpack

from mien import models
from mien._call import Call
from mien._fields import Paging
from mien._operations._helpers import as_model, nothing, path_of
from mien.models import Page

_WEBHOOK = "/api/learning/webhook"
_DEAD_LETTERS = "/api/learning/dead-letters"


def get_overview(span: models.Span = "days") -> Call[models.Overview]:
    """Feedback and policy updates over time, for all the agents that this key reaches."""
    return Call("GET", "/api/learning/overview", as_model(models.Overview), query={"span": span})


def get_activity(agent_id: str, span: models.Span = "days") -> Call[models.Activity]:
    """An agent's feedback, versions, and satisfaction beside the holdout's, over time."""
    path = path_of("/api/learning/agents/{}/activity", agent_id)
    return Call("GET", path, as_model(models.Activity), query={"span": span})


def get_trait_history(agent_id: str) -> Call[models.TraitHistory]:
    """Each trait over the agent's versions, with its uncertainty and bounds."""
    path = path_of("/api/learning/agents/{}/traits", agent_id)
    return Call("GET", path, as_model(models.TraitHistory))


def get_fate(agent_id: str, feedback_id: str) -> Call[models.Fate]:
    """Whether a record counts, the reward that it is part of, and the version that took it in."""
    path = path_of("/api/learning/agents/{}/feedback/{}", agent_id, feedback_id)
    return Call("GET", path, as_model(models.Fate))


def preview_prompt(agent_id: str, traits: Mapping[str, float]) -> Call[models.Preview]:
    """What these traits would compile to. Nothing is recorded."""
    path = path_of("/api/agents/{}/preview", agent_id)
    return Call("POST", path, as_model(models.Preview), {"traits": dict(traits)})


def audit(**paging: Unpack[Paging]) -> Call[models.Audit]:
    """The findings on a page of agents. `every_item(client.audit)` gives them all."""
    return Call("GET", "/api/learning/audit", as_model(models.Audit), query=paging, is_slow=True)


def list_alerts(*, open: bool = False, **paging: Unpack[Paging]) -> Call[Page[models.Alert]]:
    """Newest first. With `open`, only those that nobody has acknowledged."""
    query = {"open": open, **paging}
    return Call("GET", "/api/learning/alerts", as_model(Page[models.Alert]), query=query)


def acknowledge_alert(alert_id: str) -> Call[models.Alert]:
    """Mark it as seen, for everyone."""
    path = path_of("/api/learning/alerts/{}/acknowledge", alert_id)
    return Call("POST", path, as_model(models.Alert))


def set_webhook(url: str) -> Call[models.CreatedWebhook]:
    """Have alerts posted there. Their secret is in the answer, and can't be read again."""
    return Call("PUT", _WEBHOOK, as_model(models.CreatedWebhook), {"url": url})


def get_webhook() -> Call[models.Webhook]:
    """Its host, and how its last try went."""
    return Call("GET", _WEBHOOK, as_model(models.Webhook))


def try_webhook() -> Call[models.Webhook]:
    """Send it an event of the type `test`."""
    return Call("POST", f"{_WEBHOOK}/test", as_model(models.Webhook))


def delete_webhook() -> Call[None]:
    """Post alerts nowhere."""
    return Call("DELETE", _WEBHOOK, nothing, repeatable=False)


def list_dead_letters(**paging: Unpack[Paging]) -> Call[Page[models.RefusedRecord]]:
    """The records that a consumer could not use, newest first."""
    return Call("GET", _DEAD_LETTERS, as_model(Page[models.RefusedRecord]), query=paging)


def retry_dead_letter(letter_id: str) -> Call[None]:
    """Put it back on its topic."""
    return Call("POST", path_of(_DEAD_LETTERS + "/{}/retry", letter_id), nothing, repeatable=False)


def discard_dead_letter(letter_id: str) -> Call[None]:
    """Take it off the list."""
    return Call("DELETE", path_of(_DEAD_LETTERS + "/{}", letter_id), nothing, repeatable=False)
