"""Reconstructs, from a choice log's rewards, feedback for which Mien computes the same rewards."""

from statistics import fmean
from typing import Any, NamedTuple

from mien.models import ChoiceLog, Level, Source
from mien_learning.online.evidence.rewards import SHADE, Tallies, reward_of_part, tally_of

_VOTES: dict[float, dict[str, Any]] = {
    1: {"rating": "up"},
    -1: {"rating": "down"},
    0: {"score": 3},
    0.5: {"score": 4},
    -0.5: {"score": 2},
}
_DECIMALS = 6
"""The server rounds a signal's value to this many decimals."""
_MIN_SIGNAL = 10.0**-_DECIMALS


class _Judgement(NamedTuple):
    value: float
    is_signal: bool

    def fields(self) -> dict[str, Any]:
        signal = {"signal": {"name": "reward", "value": self.value}}
        return signal if self.is_signal else _VOTES[self.value]

    def tallies(self, level: Level) -> Tallies:
        source: Source = "implicit" if self.is_signal else "user"
        return {level: {source: tally_of(self.value, level, source, None)}}


def feedback_for_rewards(log: ChoiceLog) -> list[dict[str, Any]]:
    item_rewards, whole = log.item_rewards, {"correction": log.label} if log.label else {}
    # A choice with no judgement of its own gets the mean of its items, which stay unblended.
    if item_rewards and abs(fmean(item_rewards.values()) - log.reward) <= _MIN_SIGNAL:
        items = {id_: _as_vote_or_signal(value) for id_, value in item_rewards.items()}
    else:
        # A vote imposes its sign on the items and a signal doesn't, so only one of them may fit.
        of_reply = min(
            (_as_vote_or_signal(log.reward), _as_signal(log.reward)),
            key=lambda one: sum(
                _reward_error(_item_judgement(x, one), one, x) for x in item_rewards.values()
            ),
        )
        whole |= of_reply.fields()
        items = {id_: _item_judgement(value, of_reply) for id_, value in item_rewards.items()}
    parts = [{"item_id": id_} | judgement.fields() for id_, judgement in items.items()]
    return [whole, *parts] if whole else parts


def _as_vote_or_signal(value: float) -> _Judgement:
    if (rounded := round(value, _DECIMALS)) in (1, 0, -1):
        return _Judgement(rounded, is_signal=False)
    return _as_signal(value)


def _as_signal(value: float) -> _Judgement:
    """Makes a signal of a value.

    A signal of 0 is ignored, so 0 becomes the smallest that counts.
    """
    return _Judgement(max(-1, min(1, round(value, _DECIMALS))) or _MIN_SIGNAL, is_signal=True)


def _item_judgement(reward: float, of_reply: _Judgement) -> _Judgement:
    """Finds the item's judgement that comes nearest to its reward once blended with the reply's."""
    solved = _as_signal((reward - SHADE * of_reply.value) / (1 - SHADE))
    votes = [_Judgement(value, is_signal=False) for value in _VOTES]
    return min([*votes, solved], key=lambda one: _reward_error(one, of_reply, reward))


def _reward_error(of_item: _Judgement, of_reply: _Judgement, reward: float) -> float:
    """Returns the error in an item's reward, rounded so that a vote wins a tie with a signal."""
    found = reward_of_part(of_item.tallies("item"), of_reply.tallies("reply"))
    return round(abs(found - reward), _DECIMALS - 1)
