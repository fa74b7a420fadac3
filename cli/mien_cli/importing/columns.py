"""The names that a row's fields may have."""

import re
from functools import lru_cache

from mien.models import Feedback, Report
from mien.models.feedback import SPELLINGS

FEEDBACK_FIELDS = frozenset(Feedback.model_fields)
REPORT_FIELDS = frozenset(Report.model_fields)


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


_FIELDS = {folded(field): field for field in (*FEEDBACK_FIELDS, *REPORT_FIELDS, "prompt")} | {
    folded(spelling): field for field, spellings in SPELLINGS.items() for spelling in spellings
}


@lru_cache(maxsize=1024)
def field_named(name: str) -> str | None:
    """The field that a column is, whatever its case, spaces and underscores."""
    return _FIELDS.get(folded(name))


def unknown_columns(names: list[str], shape: str | None = None) -> str:
    known = f"a column of {shape}" if shape else "a field of Mien's"
    return (
        f"{', '.join(map(repr, names))}: not {known}. Check the spelling, "
        "or pass --keep-unknown to store it in metadata"
    )
