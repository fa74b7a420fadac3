"""Implements JSON Merge Patch (RFC 7396)."""

from typing import Any, get_args, get_origin

from pydantic import BaseModel

from mien_shared.problems import Problem
from mien_shared.validation import check_storable


def merge(target: Any, patch: Any) -> Any:
    """Returns the target with the patch applied. A null in the patch removes that field."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge(merged.get(name), value)
    return merged


def patch_for(model: type[BaseModel], patch: Any) -> dict[str, Any]:
    """Checks a patch's field names against a model, and returns it with those in camelCase.

    The keys inside the model's free-form fields are left as they are.
    """
    if not isinstance(patch, dict):
        raise Problem(422, "body: must be a JSON object of the fields to change")
    check_storable(patch)
    fields = {
        spelling: field
        for name, field in model.model_fields.items()
        for spelling in (name, field.alias)
    }
    normalized = {}
    for name, value in patch.items():
        field = fields.get(name)
        if field is None:
            # Checked here because merging would drop a misspelt field that is set to null.
            hint = "Free-form data goes in `metadata`" if "metadata" in fields else "See /docs"
            raise Problem(422, f"{name}: not a setting. {hint}")
        if isinstance(value, dict) and (nested := _model_in(field.annotation)):
            value = patch_for(nested, value)
        normalized[field.alias or name] = value
    return normalized


def _model_in(annotation: Any) -> type[BaseModel] | None:
    is_optional = type(None) in get_args(annotation)
    kind = get_args(annotation)[0] if is_optional else annotation
    is_class = isinstance(kind, type) and get_origin(kind) is None
    return kind if is_class and issubclass(kind, BaseModel) else None
