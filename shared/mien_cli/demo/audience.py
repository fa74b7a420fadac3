"""A simulated audience. It rates the traits that it is served, so the demo needs no model."""

import math
from collections.abc import Mapping
from random import Random

DESCRIPTION = "short, casual and playful replies"

_IDEALS = {"verbosity": 0.1, "formality": 0.2, "humor": 0.85}
_FUSSINESS = 6.0
_GOODWILL = 2.4


def approves(traits: Mapping[str, float], random: Random) -> bool:
    distance = sum((traits[name] - ideal) ** 2 for name, ideal in _IDEALS.items())
    mood = random.gauss(_GOODWILL, 0.5)
    return random.random() < 1 / (1 + math.exp(_FUSSINESS * distance - mood))
