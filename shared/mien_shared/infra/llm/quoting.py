"""Escapes untrusted text for a prompt, so that a model reads it as data."""

import json
from typing import Any

# JSON leaves these as they are. A model could take them for the end of the line, or for the
# markers of its chat template.
_ESCAPES = {ord(mark): f"\\u{ord(mark):04x}" for mark in "\x85\u2028\u2029<>[]"}


def quoted(value: Any) -> str:
    """Returns one line of JSON, in which no string can end itself or start a new chat turn."""
    if isinstance(value, dict):
        pairs = (f"{quoted(name)}: {quoted(each)}" for name, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(quoted, value))}]"
    return json.dumps(value, ensure_ascii=False).translate(_ESCAPES)
