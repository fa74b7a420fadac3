"""Helpers that the operations share, for building paths, assigning ids and parsing responses."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

from mien import models
from mien.ids import new_id
from mien.models.base import Model

M = TypeVar("M", bound=Model)


def as_model(model: type[M]) -> Callable[[bytes], M]:
    """Return a parser for this model. It ignores unknown fields, which a newer server may add."""
    return lambda content: model.model_validate_json(content, extra="ignore")


def nothing(_: bytes) -> None:
    """Parse a response that has no body."""
    return


def batch_results(content: bytes) -> list[models.BatchResult]:
    return as_model(models.BatchResults)(content).results


def path_of(template: str, *ids: str) -> str:
    """Fill the `{}` placeholders of a path with URL-escaped ids."""
    # Dots are escaped too, or an id of ".." would be read as a step up the path.
    return template.format(*(quote(id_, safe="").replace(".", "%2E") for id_ in ids))


def with_id(record: Model | Mapping[str, Any], prefix: str, *names: str) -> dict[str, Any]:
    """Return the record with an id under one of `names`, so sending it twice stores it once."""
    fields = record.model_dump(exclude_none=True) if isinstance(record, Model) else dict(record)
    if all(fields.get(name) is None for name in names):
        fields = {k: v for k, v in fields.items() if k not in names} | {names[0]: new_id(prefix)}
    return fields
