"""Measures requests and records a second, each also as a share of a bare route's rate."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.speed.rig import Rig, posts_a_second

Report = Callable[[str, float], None]

_FEEDBACK = "/api/feedback"
_MOST_A_SECOND = 4000
_VOTES_A_SECOND = 500
"""If more are accepted, the later ones change a vote that has already been cast."""


class Table:
    """Prints the rows.

    The machine's speed drifts, so the bare route is measured again before each group.
    """

    def __init__(self, floor_url: str) -> None:
        self._floor_url = floor_url

    def group(self, heading: str) -> Report:
        vote = {"agentId": "agent-0", "interactionId": "m1", "userId": "u1", "rating": "up"}
        floor = statistics.median(
            posts_a_second(self._floor_url, "none", [(_FEEDBACK, vote)], 2)[0] for _ in range(3)
        )

        def report(name: str, rate: float) -> None:
            print(f"| {heading} | {name} | {rate:,.0f} a second | {rate / floor:.2f} |", flush=True)

        report("the floor", floor)
        return report


async def alone(table: Table, seconds: int, *, on_stack: bool) -> None:
    where = "on the stack" if on_stack else "embedded"
    async with Rig.started("feedback", "agent", on_stack=on_stack) as rig:
        report = table.group(f"Each service alone, {where}")
        votes = [(_FEEDBACK, vote) for vote in rig.votes_on_others(_MOST_A_SECOND * seconds)]
        rate, _ = posts_a_second(rig.running["feedback"].url, rig.key, votes, seconds)
        report("feedback", rate)
        rig.running["feedback"].kill()
        report("decisions", _decisions(rig, seconds))


async def together(table: Table, seconds: int) -> None:
    async with Rig.started() as rig:
        await _all_rates(table, "`mien up`", rig, seconds)


async def at_scale(table: Table, seconds: int, records: int) -> str:
    """Prints the rates with many records stored, and returns the peak memory of `mien up`."""
    async with Rig.started() as rig:
        for stored, more in ((records // 10, records // 10), (records, records - records // 10)):
            for _ in range(more // 10_000):
                await rig.learned_a_second(rig.votes_on_others(10_000))
            await _all_rates(table, f"{stored:,} stored", rig, seconds)
        status = Path(f"/proc/{rig.running['agent'].popen.pid}/status").read_text()
        peak_kb = int(status.partition("VmHWM:")[2].split()[0])
    return f"{peak_kb / 1000:.0f} MB"


async def with_many_agents(table: Table, seconds: int, agents: int) -> None:
    async with Rig.started() as rig:
        await rig.add_agents(agents - len(rig.agents))
        await _all_rates(table, f"{agents:,} agents", rig, seconds)


async def _all_rates(table: Table, heading: str, rig: Rig, seconds: int) -> None:
    await rig.drained()
    report = table.group(heading)
    report("decisions", _decisions(rig, seconds))
    votes = await rig.votes_on_decisions(_VOTES_A_SECOND * seconds)
    await rig.drained()
    started, posts = time.perf_counter(), [(_FEEDBACK, vote) for vote in votes]
    rate, total = posts_a_second(rig.running["feedback"].url, rig.key, posts, seconds)
    await rig.drained()
    report("feedback, accepted", rate)
    report("feedback, accepted and learned", total / (time.perf_counter() - started))
    report(
        "batches of imported votes, learned",
        await rig.learned_a_second(rig.votes_on_others(10_000)),
    )
    report(
        "batches of votes on decisions, learned",
        await rig.learned_a_second(await rig.votes_on_decisions(3000)),
    )


def _decisions(rig: Rig, seconds: int) -> float:
    asked = rig.decisions(_MOST_A_SECOND * seconds)
    return posts_a_second(rig.running["agent"].url, rig.key, asked, seconds)[0]
