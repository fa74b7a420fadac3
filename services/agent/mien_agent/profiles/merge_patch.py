"""JSON Merge Patch (RFC 7396) on an agent's settings."""

from typing import Any

from pydantic import BaseModel

from mien.models import AgentSettings, NewAgent
from mien_shared.problems import Problem
from mien_shared.validation import check_storable, validated


def patched(agent_id: str, settings: AgentSettings, patch: Any) -> NewAgent:
    if not isinstance(patch, dict):
        raise Problem(422, "body: must be a JSON object of the settings to change")
    check_storable(patch)
    current = settings.model_dump(mode="json", include=set(AgentSettings.model_fields))
    patch = _in_camel_case(NewAgent, patch)
    _drop_removed_traits(current, patch)
    result = validated(NewAgent, _merge(current, patch))
    if result.id not in (None, agent_id):
        raise Problem(422, "id: can't be changed. Create another agent instead")
    return result


def _drop_removed_traits(current: dict[str, Any], patch: dict[str, Any]) -> None:
    """A custom trait takes its value, bounds and lock with it."""
    remaining = _merge(current["customTraits"], patch.get("customTraits", {}))
    for name in current["customTraits"].keys() - (remaining if isinstance(remaining, dict) else ()):
        del current["traits"][name]
        current["bounds"].pop(name, None)
        current["lockedTraits"] = [other for other in current["lockedTraits"] if other != name]


def _merge(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = _merge(merged.get(name), value)
    return merged


def _in_camel_case(model: type[BaseModel], patch: dict[str, Any]) -> dict[str, Any]:
    """Respell the model's own fields, and leave the keys of its free-form ones alone."""
    fields = {
        spelling: field
        for name, field in model.model_fields.items()
        for spelling in (name, field.alias)
    }
    respelt = {}
    for name, value in patch.items():
        field = fields.get(name)
        if field is None:
            # Checked here because merging would drop a misspelt field that is set to null.
            raise Problem(422, f"{name}: not a setting. Free-form data goes in `metadata`")
        nested = field.annotation
        if isinstance(value, dict) and isinstance(nested, type) and issubclass(nested, BaseModel):
            value = _in_camel_case(nested, value)
        respelt[field.alias or name] = value
    return respelt
