"""Fills an install with agents and their feedback, through its public routes."""

import asyncio
from datetime import UTC, datetime, timedelta
from random import Random

from mien import AsyncClient

BUSIEST = "agent-0000"
_BUSIEST_SHARE = 0.25
_DECISIONS, _BUSIEST_DECISIONS = 5, 2000
_VOTES_A_REPLY = 10
_BATCH = 1000
_MOST_BEHIND = 20_000


async def populate(api: AsyncClient, agents: int, records: int) -> None:
    """Gives one agent a quarter of the records. They span a month, and crowd its last hours."""
    random, busiest = Random(0), int(records * _BUSIEST_SHARE)
    each, odd = divmod(records - busiest, agents - 1)
    for number in range(agents):
        agent_id = f"agent-{number:04}"
        await api.create_agent(agent_id, name=f"Agent {number}", owner_id=f"owner-{number % 100}")
        count, decisions = (each, _DECISIONS) if number else (busiest + odd, _BUSIEST_DECISIONS)
        await _rate_decisions(api, agent_id, decisions, random)
        for start in range(decisions, count, _BATCH):
            await _rate_reports(api, agent_id, range(start, min(start + _BATCH, count)), random)
            await catch_up(api, _MOST_BEHIND)
    await catch_up(api, 0)


async def catch_up(api: AsyncClient, most_behind: int) -> None:
    while max(lag.events for lag in (await api.status()).backlog.lag or ()) > most_behind:
        await asyncio.sleep(0.5)


async def _rate_decisions(api: AsyncClient, agent_id: str, count: int, random: Random) -> None:
    for _ in range(count // _DECISIONS):
        decisions = await asyncio.gather(*(api.decide(agent_id) for _ in range(_DECISIONS)))
        await api.feedback_batch(
            {"interactionId": one.interaction_id, "rating": random.random() > one.traits["humor"]}
            for one in decisions
        )


async def _rate_reports(api: AsyncClient, agent_id: str, numbers: range, random: Random) -> None:
    def moment() -> datetime:
        return datetime.now(UTC) - timedelta(days=30) * random.random() ** 4

    said = {"messages": [{"role": "user", "content": "What is a polynomial?"}], "reply": "A sum."}
    replies = sorted({f"i{number // _VOTES_A_REPLY}" for number in numbers})
    await api.report_batch(agent_id, [{"interactionId": id_, **said} for id_ in replies])
    await api.feedback_batch(
        {
            "agentId": agent_id,
            "interactionId": f"i{number // _VOTES_A_REPLY}",
            "userId": f"u{number % 50}",
            "rating": random.random() < 0.7,
            "comment": None if number % 20 else f"Comment number {number}",
            "createdAt": moment(),
        }
        for number in numbers
    )
