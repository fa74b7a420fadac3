"""Computes a signal's value from -1 to 1: the weight of its name, times its strength."""

import math
from collections.abc import Callable, Mapping

from mien.models import Signal
from mien.models.feedback import read_rating
from mien.models.signals import signal_name
from mien_shared.problems import Problem

_POSITIVE_REACTIONS = {
    *"❤♥😍🥰😀😃😄😁😊🙂😂🤣🎉🙏👏💯🔥⭐✅🙌👌",
    "like",
    "love",
    "heart",
    "laugh",
}
_NEGATIVE_REACTIONS = {*"😡😠🙁☹😞😒😕🙄🤦💩❌🤮", "dislike", "angry", "confused"}

_MEASURES: dict[str, tuple[str, Callable[[float], float]]] = {
    # Levels off by 30 seconds, or length would be rewarded for taking longer to read.
    "dwell_time": ("seconds", lambda seconds: math.log(max(seconds, 0.1) / 3, 10)),
    # Never negative: a short chat may be one that was answered at once.
    "conversation_length": ("messages", lambda messages: max(messages - 2, 0) / 18),
}


def check_signal(signal: Signal) -> None:
    name, value = signal_name(signal.name), signal.value
    if name in _MEASURES and ((number := _number_in(value)) is None or number < 0):
        raise Problem(422, f"signal.value: {name} needs a number of {_MEASURES[name][0]}")
    if name == "edit" and (_number_in(value) or 0) < 0:
        raise Problem(422, "signal.value: edit takes the share that was changed, from 0 to 1")


def value_of_signal(signal: Signal, weights: Mapping[str, float]) -> float | None:
    """Returns None where the signal says nothing, which is not the same as a neutral 0."""
    name = signal_name(signal.name)
    weight = weights.get(name, 0)
    return round(weight * max(-1, min(1, _strength(name, signal.value))), 6) or None


def as_number(signal: Signal) -> Signal:
    """Returns a signal of the same value, with a number in place of any text."""
    if not isinstance(signal.value, str):
        return signal
    number = _number_in(signal.value)
    if number is None:
        number = float(_strength(signal_name(signal.name), signal.value))
    return Signal(name=signal.name, value=number)


def _strength(name: str, value: bool | float | str | None) -> float:
    number = _number_in(value)
    if name in _MEASURES:
        return _MEASURES[name][1](number or 0)
    if number is not None:
        return number
    if name == "reaction" and value is not None:
        return _sentiment_of_reaction(str(value).strip().lower())
    return str(value).strip().lower() not in ("false", "no")


def _sentiment_of_reaction(reaction: str) -> int:
    try:
        return 1 if read_rating(reaction) == "up" else -1
    except ValueError:
        spellings = {reaction, reaction[:1]}  # an emoji may have a skin tone after it
        return bool(spellings & _POSITIVE_REACTIONS) - bool(spellings & _NEGATIVE_REACTIONS)


def _number_in(value: bool | float | str | None) -> float | None:
    try:
        number = math.nan if value is None or isinstance(value, bool) else float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
