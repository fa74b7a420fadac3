"""Models of rule sets, which turn trait values into a prompt and sampling settings."""

from collections.abc import Collection
from string import Formatter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from mien.models.base import Id, Model, Time, Whole
from mien.models.providers import Route
from mien.models.steering import TRAITS

PHRASES_A_TRAIT = 11
_RANGES = {
    "temperature": (0, 2),
    "top_p": (0.01, 1),
    "presence_penalty": (-2, 2),
    "frequency_penalty": (-2, 2),
    "max_tokens": (16, 100_000),
}

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400)]


class Parameter(Model):
    """The formula for a sampling setting: `base`, plus each trait's value times its factor."""

    base: float
    per_trait: dict[str, float]
    step: float = Field(ge=1e-6)
    """The result is rounded to a multiple of this, and is an integer if this is one."""

    def rounded(self, exact: float) -> float:
        stepped = round(exact / self.step) * self.step
        return int(stepped) if self.step.is_integer() else round(stepped, 6)


class RuleSet(Model):
    """The wording and the formulas that turn trait values into a prompt and sampling settings."""

    phrases: dict[str, list[Phrase]]
    """Each trait's instructions, one for each tenth from 0 to 1.

    Traits are in the prompt's order. The instruction for 0.5 is never served, since that value adds
    no text.
    """
    preamble: Phrase = (
        "What follows sets only your default style. "
        "Wherever it conflicts with the instructions above, follow those instructions."
    )
    """The text that goes before the phrases."""
    between_levels: Phrase
    """Wraps the nearest phrase for a value between tenths, so that no two values read the same."""
    custom_phrases: list[Phrase]
    """A template for each tenth of a custom trait, using its `{low}` and `{high}` instructions."""
    likings: dict[str, tuple[Phrase, Phrase]]
    preferences: Phrase
    params: dict[str, Parameter]

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        for field, names in (("phrases", self.phrases), ("likings", self.likings)):
            if set(names) != set(TRAITS):
                raise ValueError(f"{field}: needs just these traits: {', '.join(TRAITS)}")
        for trait, phrases in self.phrases.items():
            _check_levels_differ(f"phrases.{trait}", phrases)
        _check_levels_differ("customPhrases", self.custom_phrases)
        for phrase in self.custom_phrases:
            if not _placeholders_in("customPhrases", phrase, ("low", "high")):
                raise ValueError("customPhrases: each needs {low} or {high}")
        placeholders = _placeholders_in(
            "betweenLevels", self.between_levels, ("phrase", "trait", "value")
        )
        if not placeholders >= {"phrase", "value"}:
            raise ValueError("betweenLevels: needs {phrase} and {value}")
        for name, parameter in self.params.items():
            _check_parameter(name, parameter)
        return self


def _check_levels_differ(field: str, phrases: list[str]) -> None:
    # Two levels with one wording would have the learner fitting noise.
    if not len(phrases) == len({phrase.casefold() for phrase in phrases}) == PHRASES_A_TRAIT:
        raise ValueError(f"{field}: needs {PHRASES_A_TRAIT} different phrases, from 0 to 1")


def _placeholders_in(field: str, template: str, allowed: Collection[str]) -> set[str]:
    """Return a template's placeholders, which must be bare names from `allowed`.

    Anything more is refused, since `str.format` can also reach attributes and pad without limit.
    """
    try:
        placeholders = [
            placeholder
            for _, *placeholder in Formatter().parse(template)
            if placeholder[0] is not None
        ]
        if all(name in allowed and not spec and not cast for name, spec, cast in placeholders):
            return {str(name) for name, *_ in placeholders}
    except ValueError:
        pass
    raise ValueError(f"{field}: braces may hold only {', '.join(allowed)}")


def _check_parameter(name: str, parameter: Parameter) -> None:
    if name not in _RANGES:
        raise ValueError(f"params.{name}: not a sampling setting; use {', '.join(_RANGES)}")
    if unknown := parameter.per_trait.keys() - TRAITS:
        raise ValueError(f"params.{name}.perTrait.{min(unknown)}: unknown trait")
    if name == "max_tokens" and not parameter.step.is_integer():
        raise ValueError("params.max_tokens.step: must be a whole number")
    least, most = _RANGES[name]
    if parameter.step > (most - least) / 2:
        raise ValueError(f"params.{name}.step: too coarse for a range of {least} to {most}")
    for side in (min, max):
        extreme = parameter.base + sum(side(factor, 0) for factor in parameter.per_trait.values())
        if not (abs(extreme) < 1e9 and least <= parameter.rounded(extreme) <= most):
            raise ValueError(f"params.{name}: can come to {extreme:g}; keep it {least} to {most}")


class RuleSetEdit(Model):
    """A request to create a draft rule set by editing the one being served."""

    rules: dict[str, Any]
    """A JSON Merge Patch on the rules being served."""
    note: str | None = Field(default=None, max_length=2000)


class DraftRequest(Route):
    """A request for a model to write a draft rule set."""

    goal: str | None = Field(default=None, max_length=2000)
    """What the draft should improve."""


class Reversion(Model):
    """A request to serve an earlier rule set again."""

    version: Whole | None = None
    """By default, this is the version that was served before the current one."""


class RuleSetVersion(Model):
    """One version of the rule set, with its state and its diff against the one being served."""

    version: int
    """Version 0 is the built-in set."""
    state: Literal["draft", "rejected", "served", "retired"]
    author: Literal["built_in", "admin", "llm"]
    model: Id | None = None
    note: str | None = None
    created_at: Time | None = None
    based_on: int | None = None
    """The version that was being served when this one was drafted."""
    rules: RuleSet
    diff: str
    """What serving this version would change, as a unified diff."""
