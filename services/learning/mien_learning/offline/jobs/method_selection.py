"""Which method an agent's new data calls for."""

from datetime import datetime, timedelta

from mien.models import Method, Need, TrainingStatus
from mien_learning.offline.jobs.collections import Kind, TrainingState, tier_of

TRAINS_ON: dict[Method, tuple[Kind, ...]] = {
    "reward": ("pairs",),
    "sft": ("traces",),
    "dpo": ("pairs",),
    "kto": ("ups", "downs"),
    "rl": ("pairs",),
}
"""In the order in which `all` runs them."""
USES_UP: dict[Method, tuple[Kind, ...]] = {
    "dpo": ("pairs", "ups", "downs"),  # the pairs are those same thumbs
    "kto": ("ups", "downs"),
    "sft": ("traces",),
}
"""The methods that start by themselves, the most telling data first."""
NOUNS: dict[Kind, str] = {
    "pairs": "pairs",
    "ups": "thumbs up",
    "downs": "thumbs down",
    "traces": "good traces",
}
_FEWEST_EXAMPLES = 2
"""One to train on, and one to hold out."""


def needs_of(desk: TrainingState, method: Method) -> list[Need]:
    settings = desk.settings
    needed = {"dpo": settings.new_pairs, "kto": settings.new_thumbs, "sft": settings.new_traces}
    return [
        Need(
            tier=tier_of(method),
            method=method,
            what=NOUNS[kind],
            has=desk.stock(kind).new,
            needs=needed[method],
        )
        for kind in TRAINS_ON[method]
    ]


def lack_for(desk: TrainingState, method: Method) -> str | None:
    """Why the method can't run at all."""
    for kind in TRAINS_ON[method]:
        if (total := desk.stock(kind).total) < _FEWEST_EXAMPLES:
            return f"it needs {_FEWEST_EXAMPLES} {NOUNS[kind]} or more, and the agent has {total}"
    return None


def scheduled_at(desk: TrainingState, ratings: int) -> datetime:
    assert desk.schedule_from
    settings = desk.settings
    days = settings.busy_days if ratings > settings.busy_ratings else settings.quiet_days
    return desk.schedule_from + timedelta(days=days)


def select_method(desk: TrainingState, is_scheduled: bool) -> tuple[Method, str] | None:
    """A method and its trigger. The schedule takes the one that is nearest to its threshold."""
    possible = {method: needs_of(desk, method) for method in USES_UP if not lack_for(desk, method)}
    for method, needs in possible.items():
        if all(need.has >= need.needs for need in needs):
            return method, " and ".join(f"{need.has:,} new {need.what}" for need in needs)
    nearness = {
        method: min(need.has / need.needs for need in needs)
        for method, needs in possible.items()
        if any(need.has for need in needs)
    }
    return (
        (max(nearness, key=nearness.__getitem__), "the schedule")
        if is_scheduled and nearness
        else None
    )


def training_status(desk: TrainingState) -> TrainingStatus | None:
    base_model = desk.settings.base_model
    if not (base_model or desk.schedule_from):
        return None
    idle_because = desk.idle_because if base_model else "training.baseModel is not set"
    if desk.failed_job:
        idle_because = f"{desk.failed_job} failed. Mend its `training`, or run `mien train`"
    return TrainingStatus(
        base_model=base_model,
        needs=[need for method in USES_UP for need in needs_of(desk, method)],
        job_id=next(iter(desk.line), None),
        idle_because=None if desk.line else idle_because,
    )
