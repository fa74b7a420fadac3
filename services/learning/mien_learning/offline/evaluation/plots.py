"""Draws an evaluation's plots as SVG."""

import io
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure

from mien.models import Classification, Comparison, Interval, PolicyEvaluation, RewardReport
from mien_learning.offline.evaluation.reports import Result

_INK, _FAINT = "#1d4ed8", "#94a3b8"
_LONGEST_LABEL = 24


def plots_of(result: Result) -> Iterator[tuple[str, bytes]]:
    """Yields each plot with its alt text."""
    if isinstance(result, RewardReport):
        yield "A histogram of rewards", _histogram(result)
        yield f"The mean reward by {result.window}", _over_time(result)
    elif isinstance(result, Comparison):
        if result.difference:
            yield (
                "The difference and its interval",
                _intervals({"Difference": result.difference}, 0, "No difference"),
            )
    else:
        yield from _of_policy(result)


def _of_policy(result: PolicyEvaluation) -> Iterator[tuple[str, bytes]]:
    found = result.off_policy
    if found.self_normalized is not None:
        own = Interval(estimate=found.self_normalized, low=found.low, high=found.high)
        yield (
            "Its reward beside the logs'",
            _intervals({"Would earn": own}, result.logged_reward, "The logs earned"),
        )
    if result.classification:
        yield "The confusion matrix", _confusion(result.classification)


def _intervals(intervals: dict[str, Interval], mark: float, mark_name: str) -> bytes:
    axes = _axes(1.8)
    for name, one in intervals.items():
        axes.plot([one.low, one.high], [name, name], color=_INK, linewidth=2)
        axes.plot(one.estimate, name, "o", color=_INK)
    axes.axvline(mark, color=_FAINT, linestyle="--", label=mark_name)
    axes.set_xlabel("Reward, with a 95% interval")
    axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return _svg(axes)


def _confusion(found: Classification) -> bytes:
    axes, labels = _axes(4.5), _short([one.label for one in found.classes])
    axes.figure.colorbar(axes.imshow(found.confusion, cmap="Blues"))
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", parse_math=False)
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xlabel="Picked", ylabel="Right answer")
    return _svg(axes)


def _histogram(result: RewardReport) -> bytes:
    axes, bins = _axes(2.6), result.histogram
    axes.bar(
        [(one.low + one.high) / 2 for one in bins], [one.count for one in bins], 0.18, color=_INK
    )
    axes.set(xlabel="Reward", ylabel="Count")
    return _svg(axes)


def _over_time(result: RewardReport) -> bytes:
    axes, windows = _axes(2.6), result.windows
    axes.plot(
        [one.start for one in windows],
        [one.mean for one in windows],
        "o-",
        color=_INK,
        markersize=4,
    )
    dates = ConciseDateFormatter(axes.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(dates)
    axes.set(ylabel="Mean reward", ylim=(-1.05, 1.05))
    return _svg(axes)


def _short(labels: Sequence[str]) -> list[str]:
    return [
        each if len(each) <= _LONGEST_LABEL else f"{each[: _LONGEST_LABEL - 1]}…" for each in labels
    ]


def _axes(height: float) -> Any:
    axes = Figure(figsize=(7, height), layout="constrained").subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Any) -> bytes:
    svg = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of glyphs that its font lacks
        axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
