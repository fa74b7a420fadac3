"""The platform's bounds, and the compiler's rule sets."""

from collections.abc import Mapping
from typing import Any, Unpack

from mien import models
from mien._call import Call
from mien._fields import (
    Paging,
)
from mien._operations._helpers import as_model, path_of
from mien.models import Page
from mien.models.providers import DEFAULT_PROVIDER


def set_archetype_rules(
    archetype: str, bounds: Mapping[str, models.Bounds | Mapping[str, float]]
) -> Call[models.ArchetypeRules]:
    """Bound every agent of an archetype, from its next reply. Empty bounds lift the rules."""
    path = path_of("/api/rules/archetypes/{}", archetype)
    return Call("PUT", path, as_model(models.ArchetypeRules), {"bounds": bounds})


def list_archetype_rules(**paging: Unpack[Paging]) -> Call[Page[models.ArchetypeRules]]:
    """The platform's rules, by archetype."""
    return Call("GET", "/api/rules/archetypes", as_model(Page[models.ArchetypeRules]), query=paging)


def list_rule_sets(**paging: Unpack[Paging]) -> Call[Page[models.RuleSetVersion]]:
    """The compiler's rule sets, newest first."""
    return Call("GET", "/api/rules/sets", as_model(Page[models.RuleSetVersion]), query=paging)


def get_rule_set(version: int) -> Call[models.RuleSetVersion]:
    """One rule set, with its diff against the one being served. Version 0 is the built-in one."""
    return Call("GET", path_of("/api/rules/sets/{}", str(version)), as_model(models.RuleSetVersion))


def edit_rules(rules: Mapping[str, Any], note: str | None = None) -> Call[models.RuleSetVersion]:
    """Make a draft, from a merge patch on the rules being served."""
    body = {"rules": rules, "note": note}
    return Call("POST", "/api/rules/sets", as_model(models.RuleSetVersion), body, repeatable=False)


def draft_rules(
    goal: str | None = None, *, provider: str = DEFAULT_PROVIDER, model: str | None = None
) -> Call[models.RuleSetVersion]:
    """Have a model make a draft."""
    body, read = (
        {"goal": goal, "provider": provider, "model": model},
        as_model(models.RuleSetVersion),
    )
    return Call("POST", "/api/rules/sets/draft", read, body, repeatable=False, is_slow=True)


def approve_rules(version: int) -> Call[models.RuleSetVersion]:
    """Serve a rule set, from every agent's next reply."""
    path = path_of("/api/rules/sets/{}/approve", str(version))
    return Call("POST", path, as_model(models.RuleSetVersion))


def reject_rules(version: int) -> Call[models.RuleSetVersion]:
    """Mark a draft as turned down."""
    path = path_of("/api/rules/sets/{}/reject", str(version))
    return Call("POST", path, as_model(models.RuleSetVersion))


def revert_rules(version: int | None = None) -> Call[models.RuleSetVersion]:
    """Serve an earlier rule set again: by default, the one before this."""
    body, read = {"version": version}, as_model(models.RuleSetVersion)
    return Call("POST", "/api/rules/sets/revert", read, body, repeatable=False)
