"""Has a model reword the rules, on request or weekly. An admin must approve its draft."""

import logging
from collections import defaultdict
from datetime import timedelta
from statistics import median
from typing import Any

from pydantic import Field

from mien.models import TRAITS, DraftRequest, RuleSet
from mien.models.base import Model
from mien_agent.compiler import rule_set_lifecycle
from mien_agent.compiler.rule_sets import INDEX_KEY, RULE_SET_INDEX, RuleSetCache
from mien_agent.interactions.collections import INTERACTIONS
from mien_agent.profiles.collections import POLICIES
from mien_agent.providers.directory import ProviderDirectory
from mien_shared.infra.store import Transaction, Writer, fetch_page
from mien_shared.maths.policy.levels import LEVELS, tenths_in
from mien_shared.problems import Problem
from mien_shared.validation import validated

log = logging.getLogger(__name__)

_TASK = """You improve the instructions that set an AI agent's style. Each trait has 11 \
instructions, for the levels 0.0 to 1.0 in tenths. A good set is one in which each step has a \
visible effect, in one direction, on that trait alone.

You are given the instructions in use, what the operator wants of you, and two measurements. \
`learnedLevels` counts the agents that have settled on each level: a crowd at one end suggests \
that the end is too mild. `medianWordsByVerbosity` is the length of replies at each level.

Give only the instructions that you would change, each a short imperative sentence that differs \
from the trait's others, and say why in a sentence or two."""
_AGENTS_CONSULTED, _AGENTS_MEASURED, _REPLIES_MEASURED = 500, 10, 100
_BETWEEN_DRAFTS = timedelta(weeks=1)
_AFTER_A_FAILURE = timedelta(days=1)


class _Rewording(Model):
    trait: str = Field(json_schema_extra={"enum": list(TRAITS)})
    level: float = Field(ge=0, le=1, json_schema_extra={"enum": list(LEVELS)})
    instruction: str


class _Draft(Model):
    changes: list[_Rewording] = Field(max_length=len(TRAITS) * len(LEVELS))
    why: str = Field(max_length=2000)


class RuleDrafter:
    def __init__(
        self, writer: Writer, rule_sets: RuleSetCache, directory: ProviderDirectory
    ) -> None:
        self._writer = writer
        self._rule_sets = rule_sets
        self._directory = directory

    async def draft(self, request: DraftRequest) -> int:
        """Asks a model for a rewording, stores it as a draft, and returns the draft's version."""
        served = await self._rule_sets.served()
        data = {
            "instructions": served.rules.phrases,
            "operatorWants": request.goal,
            **await self._measurements(served.version),
        }
        draft, model = await self._directory.ask([request], _TASK, data, _Draft)
        rules = _reworded(served.rules, draft)
        return await self._writer.run(
            lambda work: rule_set_lifecycle.add_draft(
                work, rules, author="llm", model=model, note=draft.why, based_on=served.version
            )
        )

    async def draft_if_due(self) -> None:
        """Makes the weekly draft if it is due.

        The due date is moved before the model is called, so that two replicas don't both pay for
        one.
        """

        async def postpone(transaction: Transaction, by: timedelta, *, if_due: bool) -> bool:
            index, now = await transaction.edit(RULE_SET_INDEX, INDEX_KEY), transaction.now()
            if if_due and index.next_draft_at and index.next_draft_at > now:
                return False
            index.next_draft_at = now + by
            return True

        due = (await self._rule_sets.index()).next_draft_at
        if due and due > self._writer.clock():
            return
        if await self._writer.run(lambda work: postpone(work, _AFTER_A_FAILURE, if_due=True)):
            try:
                await self.draft(DraftRequest())
            except Problem as problem:
                log.warning("The weekly draft of rules is put off for a day: %s", problem)
            else:
                await self._writer.run(lambda work: postpone(work, _BETWEEN_DRAFTS, if_due=False))

    async def _measurements(self, version: int) -> dict[str, Any]:
        """Measures the agents' traits and reply lengths. No user's words go to the model."""
        store = self._writer.store
        policies, _ = await fetch_page(store, POLICIES, limit=_AGENTS_CONSULTED)
        learned = [policy for policy in policies if policy.feedback_count and not policy.deleted]
        levels = {trait: [0] * len(LEVELS) for trait in TRAITS}
        for policy in learned:
            for trait in TRAITS:
                levels[trait][tenths_in(policy.traits[trait])] += 1
        lengths: dict[str, list[int]] = defaultdict(list)
        for policy in sorted(learned, key=lambda one: one.created_at)[-_AGENTS_MEASURED:]:
            latest, _ = await fetch_page(
                store,
                INTERACTIONS,
                "time",
                (policy.agent_id,),
                limit=_REPLIES_MEASURED,
                descending=True,
            )
            for one in latest:
                if one.draw and one.reply and one.rule_set == version and not one.is_spoiled:
                    lengths[f"{one.draw.traits['verbosity']:.1f}"].append(len(one.reply.split()))
        words = {level: median(lengths[level]) for level in sorted(lengths)}
        return {"learnedLevels": levels, "medianWordsByVerbosity": words}


def _reworded(rules: RuleSet, draft: _Draft) -> RuleSet:
    changed = rules.model_dump()
    try:
        for change in draft.changes:
            phrases = changed["phrases"].setdefault(change.trait, [""] * len(LEVELS))
            phrases[tenths_in(change.level)] = change.instruction
        result = validated(RuleSet, changed)
    except Problem as problem:
        raise Problem(502, f"The model's draft is not valid ({problem.detail})") from None
    if result == rules:
        raise Problem(502, "The model proposed no change. Give it a `goal`, or another `model`")
    return result
