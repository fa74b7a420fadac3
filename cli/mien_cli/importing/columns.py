"""Matches column names to Mien's fields, however they are spelled."""

import re
from functools import lru_cache

from mien.models import Feedback, Report
from mien.models.feedback import SPELLINGS

FEEDBACK_FIELDS = frozenset(Feedback.model_fields)
REPORT_FIELDS = frozenset(Report.model_fields)


@lru_cache(maxsize=1024)
def normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


_FIELDS = {
    normalize_name(field): field for field in (*FEEDBACK_FIELDS, *REPORT_FIELDS, "prompt")
} | {
    normalize_name(spelling): field
    for field, spellings in SPELLINGS.items()
    for spelling in spellings
}


@lru_cache(maxsize=1024)
def field_named(name: str) -> str | None:
    """Returns the field that a column name means, ignoring case, spaces and punctuation."""
    return _FIELDS.get(normalize_name(name))


def describe_unknown_columns(names: list[str], dataset_format: str | None = None) -> str:
    known = f"a column of {dataset_format}" if dataset_format else "a field of Mien's"
    return (
        f"{', '.join(map(repr, names))}: not {known}. Check the spelling, "
        "or pass --keep-unknown to store it in metadata"
    )
