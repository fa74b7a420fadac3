"""Reads an agent's rated choices, each with its reward."""

from collections import Counter
from collections.abc import AsyncIterator

from pydantic import Field

from mien.models import Answered, ChoiceLog, Period
from mien_learning.online.evidence.choice_outcomes import CHOICES, OUTCOMES
from mien_learning.online.evidence.judgements import judgements_of
from mien_shared.infra.store import Store, fetch_many, fetch_pages


class RatedChoice(ChoiceLog):
    reply_id: str = Field(exclude=True)


async def choice_logs(
    store: Store,
    agent_id: str,
    name: str,
    period: Period,
    left_out: Counter[str],
    least_confidence: float = 0.0,
) -> AsyncIterator[RatedChoice]:
    """Yields them newest first. A correction that is a candidate's id becomes the label."""
    async for page in fetch_pages(
        store,
        CHOICES,
        "time",
        (agent_id, name),
        since=period.since,
        until=period.until,
        descending=True,
    ):
        outcomes = await fetch_many(store, OUTCOMES, map(CHOICES.key_of, page))
        for choice in page:
            if (outcome := outcomes.get(CHOICES.key_of(choice))) is None:  # it is being erased
                continue
            if (reward := outcome.reward) is None:
                left_out["not rated" if outcome.shown else "none of its picks was shown"] += 1
                continue
            judgements = await judgements_of(store, agent_id, choice.interaction_id)
            if all(one.confidence < least_confidence for one in judgements):
                left_out["below the least confidence"] += 1
                continue
            ids = {candidate.id for candidate in choice.candidates}
            yield RatedChoice(
                **{field: getattr(choice, field) for field in Answered.model_fields},
                name=name,
                reply_id=choice.interaction_id,
                reward=round(reward, 9),
                item_rewards=outcome.item_rewards,
                label=next((one.correction for one in judgements if one.correction in ids), None),
                created_at=choice.created_at,
            )
