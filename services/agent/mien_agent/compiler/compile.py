"""Applying a rule set. The same traits always give the same result."""

from collections.abc import Mapping
from dataclasses import dataclass

from mien_agent.compiler.rules import Parameter, RuleSet
from mien_shared.policy.levels import LEVELS


@dataclass(frozen=True, slots=True)
class Behavior:
    style_prompt: str
    params: dict[str, float]

    def system_prompt(self, persona: str | None) -> str:
        """The persona goes first and unchanged, so that providers' prefix caches keep working."""
        return f"{persona}\n\n{self.style_prompt}" if persona else self.style_prompt


def compile_behavior(rules: RuleSet, traits: Mapping[str, float]) -> Behavior:
    return Behavior(
        style_prompt=" ".join(_instruction(rules, name, traits[name]) for name in rules.phrases),
        params={name: _setting(rule, traits) for name, rule in rules.params.items()},
    )


def _instruction(rules: RuleSet, trait: str, value: float) -> str:
    nearest = round(value * (len(LEVELS) - 1))
    phrase = rules.phrases[trait][nearest]
    if value == LEVELS[nearest]:
        return phrase
    return rules.between_levels.format(phrase=phrase, trait=trait, value=value)


def _setting(rule: Parameter, traits: Mapping[str, float]) -> float:
    exact = rule.base + sum(factor * traits[name] for name, factor in rule.per_trait.items())
    stepped = round(exact / rule.step) * rule.step
    return int(stepped) if rule.step.is_integer() else round(stepped, 6)
