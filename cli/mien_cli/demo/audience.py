"""A simulated audience. It rates the traits that it is served, so the demo needs no model."""

import math
from collections.abc import Mapping
from random import Random

Taste = Mapping[str, float]

TASTES: tuple[Taste, ...] = (
    {"verbosity": 0.1, "formality": 0.2, "humor": 0.85},
    {"verbosity": 0.7, "formality": 0.6, "humor": 0.85},
)
DESCRIPTION = "short, casual and playful replies"
"""Of the first."""
_FUSSINESS = 6.0
_GOODWILL = 2.4


def approves(traits: Mapping[str, float], taste: Taste, random: Random) -> bool:
    distance = sum((traits[name] - ideal) ** 2 for name, ideal in taste.items())
    mood = random.gauss(_GOODWILL, 0.5)
    return random.random() < 1 / (1 + math.exp(_FUSSINESS * distance - mood))
