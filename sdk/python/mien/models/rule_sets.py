"""The rules by which traits become a prompt and sampling settings, and their versions."""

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
    """A sampling setting: `base`, plus each named trait's value times its factor."""

    base: float
    per_trait: dict[str, float]
    step: float = Field(ge=1e-6)
    """It is rounded to a multiple of this, and is an integer if this is one."""

    def rounded(self, exact: float) -> float:
        stepped = round(exact / self.step) * self.step
        return int(stepped) if self.step.is_integer() else round(stepped, 6)


class RuleSet(Model):
    phrases: dict[str, list[Phrase]]
    """For each trait, in the order of the prompt, one instruction for each tenth from 0 to 1."""
    preamble: Phrase = (
        "What follows sets only your default style. "
        "Wherever it conflicts with the instructions above, follow those instructions."
    )
    """Goes before the phrases. The one for 0.5 is never served, since that adds no text."""
    between_levels: Phrase
    """Wraps the nearest phrase for any other value, so that no two values read the same."""
    custom_phrases: list[Phrase]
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
            if not _blanks_in("customPhrases", phrase, ("low", "high")):
                raise ValueError("customPhrases: each needs {low} or {high}")
        blanks = _blanks_in("betweenLevels", self.between_levels, ("phrase", "trait", "value"))
        if not blanks >= {"phrase", "value"}:
            raise ValueError("betweenLevels: needs {phrase} and {value}")
        for name, parameter in self.params.items():
            _check_parameter(name, parameter)
        return self


def _check_levels_differ(field: str, phrases: list[str]) -> None:
    # Two levels with one wording would have the learner fitting noise.
    if not len(phrases) == len({phrase.casefold() for phrase in phrases}) == PHRASES_A_TRAIT:
        raise ValueError(f"{field}: needs {PHRASES_A_TRAIT} different phrases, from 0 to 1")


def _blanks_in(field: str, template: str, allowed: Collection[str]) -> set[str]:
    """Bare names only, since `str.format` can also reach attributes and pad without limit."""
    try:
        blanks = [blank for _, *blank in Formatter().parse(template) if blank[0] is not None]
        if all(name in allowed and not spec and not cast for name, spec, cast in blanks):
            return {str(name) for name, *_ in blanks}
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
    rules: dict[str, Any]
    """A JSON Merge Patch on the rules being served."""
    note: str | None = Field(default=None, max_length=2000)


class DraftRequest(Route):
    goal: str | None = Field(default=None, max_length=2000)
    """What should be better."""


class Reversion(Model):
    version: Whole | None = None
    """By default, the one that was served before this one."""


class RuleSetVersion(Model):
    version: int
    """0 is the built-in set."""
    state: Literal["draft", "rejected", "served", "retired"]
    author: Literal["built_in", "admin", "llm"]
    model: Id | None = None
    note: str | None = None
    created_at: Time | None = None
    based_on: int | None = None
    """The version that was being served when it was drafted."""
    rules: RuleSet
    diff: str
    """What serving it would change, as a unified diff."""
