"""Working back from a choice log's rewards to feedback from which Mien computes the same ones."""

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
"""Of a signal's worth, as the server keeps it."""
_LEAST_SIGNAL = 10.0**-_DECIMALS


class _Judgement(NamedTuple):
    value: float
    is_signal: bool

    def fields(self) -> dict[str, Any]:
        signal = {"signal": {"name": "reward", "value": self.value}}
        return signal if self.is_signal else _VOTES[self.value]

    def tallies(self, level: Level) -> Tallies:
        source: Source = "implicit" if self.is_signal else "user"
        return {level: {source: tally_of(self.value, level, source, None)}}


def judgements_that_earn(log: ChoiceLog) -> list[dict[str, Any]]:
    earned, whole = log.item_rewards, {"correction": log.label} if log.label else {}
    # Items speak for a choice that has no judgement of its own, and then nothing shades them.
    if earned and abs(fmean(earned.values()) - log.reward) <= _LEAST_SIGNAL:
        items = {id_: _plainly(value) for id_, value in earned.items()}
    else:
        # A vote imposes its sign on the items and a signal doesn't, so only one of them may fit.
        of_reply = min(
            (_plainly(log.reward), _as_signal(log.reward)),
            key=lambda one: sum(_miss(_unshaded(x, one), one, x) for x in earned.values()),
        )
        whole |= of_reply.fields()
        items = {id_: _unshaded(value, of_reply) for id_, value in earned.items()}
    parts = [{"item_id": id_} | judgement.fields() for id_, judgement in items.items()]
    return [whole, *parts] if whole else parts


def _plainly(value: float) -> _Judgement:
    if (rounded := round(value, _DECIMALS)) in (1, 0, -1):
        return _Judgement(rounded, is_signal=False)
    return _as_signal(value)


def _as_signal(value: float) -> _Judgement:
    """A signal of 0 says nothing, so the least that says something stands in for it."""
    return _Judgement(max(-1, min(1, round(value, _DECIMALS))) or _LEAST_SIGNAL, is_signal=True)


def _unshaded(earned: float, of_reply: _Judgement) -> _Judgement:
    """The judgement of an item that comes nearest to `earned`, once the reply's has shaded it."""
    solved = _as_signal((earned - SHADE * of_reply.value) / (1 - SHADE))
    votes = [_Judgement(value, is_signal=False) for value in _VOTES]
    return min([*votes, solved], key=lambda one: _miss(one, of_reply, earned))


def _miss(of_item: _Judgement, of_reply: _Judgement, earned: float) -> float:
    """Rounded past the noise of a signal's decimals, so that a vote wins a tie."""
    found = reward_of_part(of_item.tallies("item"), of_reply.tallies("reply"))
    return round(abs(found - earned), _DECIMALS - 1)
