"""Simulates users who rate the traits that they are served, so the demo needs no model."""

import math
from collections.abc import Mapping
from random import Random

Taste = Mapping[str, float]

TASTES: tuple[Taste, ...] = (
    {"verbosity": 0.1, "formality": 0.2, "humor": 0.85},
    {"verbosity": 0.7, "formality": 0.6, "humor": 0.85},
)
DESCRIPTION = "short, casual and playful replies"
"""Describes the first of `TASTES`, which is the one that the chart is drawn for."""
_DISTANCE_PENALTY = 6.0
_MEAN_LOG_ODDS = 2.4


def approves(traits: Mapping[str, float], taste: Taste, random: Random) -> bool:
    """Draws a thumb. The chance of a thumbs-up falls as the traits get further from the taste."""
    distance = sum((traits[name] - ideal) ** 2 for name, ideal in taste.items())
    log_odds = random.gauss(_MEAN_LOG_ODDS, 0.5)
    return random.random() < 1 / (1 + math.exp(_DISTANCE_PENALTY * distance - log_odds))
