"""The shape of a rule set. The built-in one is `rules.toml`."""

import tomllib
from importlib.resources import files

from pydantic import Field, field_validator

from mien.models.base import Model
from mien_shared.policy.levels import LEVELS


class Parameter(Model):
    """A sampling setting: `base`, plus each named trait's value times its factor."""

    base: float
    per_trait: dict[str, float]
    step: float = Field(gt=0)
    """It is rounded to a multiple of this, and is an integer if this is one."""


class RuleSet(Model):
    phrases: dict[str, list[str]]
    """For each trait, in the order of the prompt, one instruction for each level."""
    between_levels: str
    """Wraps the nearest phrase for any other value, so that no two values read the same."""
    custom_phrases: list[str] = Field(min_length=len(LEVELS), max_length=len(LEVELS))
    likings: dict[str, tuple[str, str]]
    preferences: str
    params: dict[str, Parameter]

    @field_validator("phrases")
    @classmethod
    def _check_levels_differ(cls, phrases: dict[str, list[str]]) -> dict[str, list[str]]:
        # Two levels with one wording would have the learner fitting noise.
        for trait, own in phrases.items():
            if not len(own) == len(set(own)) == len(LEVELS):
                raise ValueError(f"{trait} needs {len(LEVELS)} different phrases")
        return phrases


def built_in_rules() -> RuleSet:
    text = files(__package__).joinpath("rules.toml").read_text(encoding="utf-8")
    return RuleSet.model_validate(tomllib.loads(text))
