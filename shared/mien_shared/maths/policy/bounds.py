"""Every limit on a served value, and which wins where two can't both hold."""

from collections.abc import Mapping

from pydantic import Field

from mien.models import ActionPolicy, Bounds, Steering

Traits = dict[str, float]
TraitBounds = dict[str, Bounds]
Ranges = dict[str, tuple[float, float]]

UNBOUNDED = Bounds()


class GovernedSettings(Steering):
    """An owner's steering, under the platform's rules."""

    platform_bounds: TraitBounds = Field(default_factory=dict)


def _inside(outer: Bounds, low: float, high: float) -> Bounds:
    """What both allow. Where that is nothing, the point of `outer` nearest to the other range."""
    return Bounds(min=outer.clip(low), max=outer.clip(high))


def hard_bounds(agent: GovernedSettings) -> TraitBounds:
    """The platform's rules, then the owner's bounds, then locks. They hold for every arm."""
    found = {}
    for name, setting in agent.traits.items():
        bounds = agent.platform_bounds.get(name, UNBOUNDED)
        if own := agent.bounds.get(name):
            bounds = _inside(bounds, own.min, own.max)
        found[name] = _inside(bounds, setting, setting) if name in agent.locked_traits else bounds
    return found


def near(bounds: TraitBounds, ranges: Ranges, reach: float | None) -> TraitBounds:
    """Narrowed to the values that are within `reach` of all of each trait's range."""
    if reach is None:
        return bounds
    narrowed = dict(bounds)
    for name in bounds.keys() & ranges.keys():
        lowest, highest = ranges[name]
        low, high = round(highest - reach, 9), round(lowest + reach, 9)
        if low > high:  # the reach has just been cut to less than the range
            low = high = round((lowest + highest) / 2, 9)
        narrowed[name] = _inside(bounds[name], low, high)
    return narrowed


def as_ranges(traits: Mapping[str, float]) -> Ranges:
    return {name: (value, value) for name, value in traits.items()}


def within(bounds: TraitBounds, traits: Mapping[str, float], otherwise: Traits) -> Traits:
    """A value for just the traits that have bounds: one that an owner has removed is dropped."""
    return {name: own.clip(traits.get(name, otherwise[name])) for name, own in bounds.items()}


def actions_within(agent: Steering, actions: ActionPolicy) -> ActionPolicy:
    bounds = agent.action_bounds
    rates = {each: bounds.get(each, UNBOUNDED).clip(rate) for each, rate in actions.rates.items()}
    return ActionPolicy.of(rates)
