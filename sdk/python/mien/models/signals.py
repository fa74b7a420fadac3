"""The built-in signals, with their default weights and accepted spellings."""

import re

DEFAULT_WEIGHTS = {
    "satisfied": 1.0,
    "new_topic": 0.0,  # in rated chats, it follows bad replies as often as good ones
    "refinement": -0.1,
    "correction": -0.8,
    "repeat": -1.0,
    "regenerate": -0.7,
    "copy": 0.6,
    "edit": -0.4,
    "reaction": 0.8,
    "dwell_time": 0.2,
    "conversation_length": 0.3,
    "return_visit": 0.5,
    "resolved": 1.0,
    "reward": 1.0,
    "escalated": -0.8,
}
RATINGS = "ratings"
"""The default goal, which measures an agent by people's ratings and not by a signal."""

_SYNONYMS = {
    "regenerated": "regenerate",
    "copied": "copy",
    "edited": "edit",
    "dwell": "dwell_time",
    "return": "return_visit",
}


def signal_name(spelling: str) -> str:
    """Normalize a signal's name, so `dwellTime`, `Dwell time` and `dwell` are all `dwell_time`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", spelling.strip()).lower()
    return _SYNONYMS.get(name, name)
