"""The rule sets that are stored, and which of them is being served."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

from pydantic import Field

from mien.models import RuleSet
from mien.models.base import Model, Time
from mien_shared.infra.store import Collection, Store, fetch

BUILT_IN = 0
THE_SHELF = "rules"


class StoredRuleSet(Model):
    version: int
    author: Literal["built_in", "admin", "llm"]
    model: str | None = None
    note: str | None = None
    created_at: Time | None = None
    based_on: int | None = None
    rules: RuleSet
    verdict: Literal["approved", "rejected"] | None = None


class RuleSetIndex(Model):
    """One row, which every change to a rule set writes."""

    name: str
    newest: int = BUILT_IN
    served: int = BUILT_IN
    served_before: list[int] = Field(default_factory=list)
    """The latest last. Reverting walks back through them."""
    next_draft_at: Time | None = None


RULE_SETS = Collection("agent_rule_sets", StoredRuleSet, key=("version",), holds="records")
RULE_SET_INDEX = Collection("agent_rule_shelf", RuleSetIndex, key=("name",), holds="records")


@cache
def built_in_rules() -> RuleSet:
    text = files(__package__).joinpath("rules.toml").read_text(encoding="utf-8")
    return RuleSet.model_validate(tomllib.loads(text))


class RuleSetCache:
    """Asks each time which version is served, so an approval holds on every replica at once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: dict[int, StoredRuleSet] = {}

    async def shelf(self) -> RuleSetIndex:
        return await fetch(self._store, RULE_SET_INDEX, THE_SHELF) or RuleSetIndex(name=THE_SHELF)

    async def version(self, version: int) -> StoredRuleSet | None:
        if version != BUILT_IN:
            return await fetch(self._store, RULE_SETS, version)
        rules = built_in_rules()
        return StoredRuleSet(version=BUILT_IN, author="built_in", rules=rules, verdict="approved")

    async def served(self) -> StoredRuleSet:
        served = await self.wording((await self.shelf()).served)
        assert served
        return served

    async def wording(self, version: int | None) -> StoredRuleSet | None:
        """For its rules, which never change. Its verdict may be out of date."""
        if version is None:
            return None
        if version not in self._kept and (found := await self.version(version)):
            self._kept[version] = found
        return self._kept.get(version)
