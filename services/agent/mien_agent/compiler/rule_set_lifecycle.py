"""Drafts, approves, rejects and reverts rule sets."""

import difflib
from collections.abc import Iterator
from typing import Any

from mien.models import RuleSet, RuleSetVersion
from mien_agent.compiler.rule_sets import (
    BUILT_IN,
    INDEX_KEY,
    RULE_SET_INDEX,
    RULE_SETS,
    StoredRuleSet,
)
from mien_shared.infra.lookups import PinsInUse, still_in_use
from mien_shared.infra.store import Transaction
from mien_shared.problems import Problem

_MOST_STEPS_BACK = 100


def no_such_version(version: int) -> Problem:
    return Problem(404, f"version: there is no rule set {version}. GET /api/rules/sets lists them")


async def add_draft(transaction: Transaction, rules: RuleSet, **details: Any) -> int:
    index = await transaction.edit(RULE_SET_INDEX, INDEX_KEY)
    index.newest += 1
    draft = StoredRuleSet(
        version=index.newest, created_at=transaction.now(), rules=rules, **details
    )
    transaction.put(RULE_SETS, draft)
    return draft.version


async def approve(transaction: Transaction, version: int) -> int:
    """Serves the version. A draft based on any set but the one being served is refused."""
    index = await transaction.edit(RULE_SET_INDEX, INDEX_KEY)
    if version != BUILT_IN:
        one = await _edit(transaction, version)
        if one.verdict != "approved" and one.based_on != index.served:
            raise Problem(
                409,
                f"version: {version} was drafted from {one.based_on}, and would undo the changes "
                f"in {index.served}, which is served now. Make the draft again",
            )
        one.verdict = "approved"
    if version != index.served:
        index.served_before = [*index.served_before, index.served][-_MOST_STEPS_BACK:]
        index.served = version
    return version


async def check_can_be_pinned(transaction: Transaction, version: int) -> None:
    if version == BUILT_IN:
        return
    if await transaction.get(RULE_SETS, version) is None:
        raise Problem(
            422, f"ruleSet: there is no rule set {version}. GET /api/rules/sets lists them"
        )
    # The row is written too, so that a concurrent rejection is a conflict.
    if (await transaction.edit(RULE_SETS, version)).verdict == "rejected":
        raise Problem(409, f"ruleSet: the rule set {version} was rejected")


async def reject(transaction: Transaction, version: int, pins_in_use: PinsInUse) -> int:
    draft = None if version == BUILT_IN else await _edit(transaction, version)
    if draft is None or draft.verdict == "approved":
        raise Problem(409, f"version: {version} is not a draft. To stop serving it, revert")
    uses = pins_in_use(transaction.store)
    if users := [str(use) async for use in uses if use.pins.rule_set == version]:
        raise still_in_use("version", users, "Stop the experiment, or unpin it, first")
    draft.verdict = "rejected"
    return version


async def revert(transaction: Transaction, version: int | None) -> int:
    """Serves an approved version again. With None, it goes back to the one served before."""
    if version is None:
        index = await transaction.edit(RULE_SET_INDEX, INDEX_KEY)
        if not index.served_before:
            raise Problem(409, "version: there is no earlier rule set to go back to")
        index.served = index.served_before.pop()
        return index.served
    if version != BUILT_IN and (await _edit(transaction, version)).verdict != "approved":
        raise Problem(
            409, f"version: {version} is a draft, or was rejected. To serve it, approve it"
        )
    return await approve(transaction, version)


async def _edit(transaction: Transaction, version: int) -> StoredRuleSet:
    if await transaction.get(RULE_SETS, version) is None:
        raise no_such_version(version)
    return await transaction.edit(RULE_SETS, version)


def to_response(one: StoredRuleSet, served: StoredRuleSet) -> RuleSetVersion:
    """Describes a rule set for the API, with its diff from the one being served."""
    state = {None: "draft", "rejected": "rejected", "approved": "retired"}[one.verdict]
    old, new = list(_lines(served.rules)), list(_lines(one.rules))
    diff = difflib.unified_diff(
        old, new, f"version {served.version}", f"version {one.version}", n=0
    )
    fields = dict(one, state="served" if one.version == served.version else state)
    return RuleSetVersion.model_validate(fields | {"diff": "".join(diff)}, extra="ignore")


def _lines(rules: RuleSet) -> Iterator[str]:
    for trait, phrases in (*rules.phrases.items(), ("custom", rules.custom_phrases)):
        for tenths, phrase in enumerate(phrases):
            yield f"{trait} {tenths / 10}: {phrase!r}\n"
    for trait, likings in rules.likings.items():
        yield f"likings.{trait}: {likings!r}\n"
    for name, parameter in rules.params.items():
        yield f"params.{name}: {parameter.model_dump_json()}\n"
    yield f"betweenLevels: {rules.between_levels!r}\n"
    yield f"preferences: {rules.preferences!r}\n"
