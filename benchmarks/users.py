"""Measures a decision's cost and a policy event's size, with 10 users and with 100,000.

Two embedded installs run in this process. Every user has rated a reply with a tag, so each has
a taste of their own. Run it with `python -m benchmarks.users`.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from random import Random

import httpx
from pydantic import SecretStr

from mien import AsyncClient
from mien.models import TRAITS, Draw
from mien_cli.compose import compose
from mien_learning.online.policies.collections import POLICY_HEADS
from mien_shared.events.envelope import Message
from mien_shared.events.states import FeedbackState, InteractionState
from mien_shared.events.topics import FEEDBACK_CREATED, INTERACTION_RECORDED, POLICY_UPDATED
from mien_shared.infra.clock import system_clock
from mien_shared.infra.runtime import Runtime
from mien_shared.infra.settings import Settings
from mien_shared.infra.store import fetch

_DECISIONS = 1000
_KEY = "benchmark"


def visit(number: int, random: Random) -> list[Message]:
    """Returns the events of one user's rated reply."""
    now = system_clock()
    traits = {name: random.randrange(11) / 10 for name in TRAITS}
    draw = Draw(
        episode_id=f"e{number}",
        started_at=now,
        generation=1,
        policy_version=1,
        arm="learned",
        probability=0.01,
        traits=traits,
    )
    both = {
        "agentId": "tutor",
        "interactionId": f"i{number}",
        "userId": f"u{number}",
        "createdAt": now,
    }
    vote = {
        "id": f"f{number}",
        "source": "user",
        "rating": traits["humor"] > random.random(),
        "tags": ["too_long"],
    }
    return [
        INTERACTION_RECORDED.message(
            InteractionState.model_validate(both | {"draw": draw}), "agent", now
        ),
        FEEDBACK_CREATED.message(FeedbackState.model_validate(both | vote), "feedback", now),
    ]


async def populated(stack: AsyncExitStack, users: int) -> tuple[AsyncClient, int]:
    """Returns a client of an install with this many users, and its newest policy event's size."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    key = SecretStr(_KEY)
    settings = Settings(data_dir=folder, admin_key=key, signing_key=key, policy_interval=0)
    app = await stack.enter_async_context(compose(settings))
    runtime: Runtime = app.state.runtime
    client = AsyncClient("http://mien.test", _KEY, transport=httpx.ASGITransport(app))
    await client.create_agent("tutor")
    random = Random(1)
    for start in range(0, users, 1000):
        numbers = range(start, min(start + 1000, users))
        await runtime.backend.bus.publish(
            [event for each in numbers for event in visit(each, random)]
        )
    while any(lag.events for lag in (await runtime.backend.bus.backlog()).lag or ()):
        await asyncio.sleep(1)
    head = await fetch(runtime.store, POLICY_HEADS, "tutor")
    assert head
    assert head.policy.feedback_count == users
    assert (await client.list_preferences("tutor", f"u{users - 1}")).taste
    return client, len(POLICY_UPDATED.message(head.policy, "learning", system_clock()).body)


async def main(sizes: list[int]) -> None:
    async with AsyncExitStack() as stack:
        installs = {users: await populated(stack, users) for users in sizes}
        seconds: dict[int, list[float]] = {users: [] for users in sizes}
        random = Random(2)
        for _ in range(_DECISIONS):
            for users, (client, _) in installs.items():  # in turn, so both meet the same noise
                user_id, started = f"u{random.randrange(users)}", time.perf_counter()
                await client.decide("tutor", user_id=user_id)
                seconds[users].append(time.perf_counter() - started)
    print("| Users | Median decision | As a ratio | Policy event |\n|---|---|---|---|")
    for users, (_, size) in installs.items():
        median, first = statistics.median(seconds[users]), statistics.median(seconds[sizes[0]])
        print(f"| {users:,} | {median * 1000:.1f} ms | {median / first:.2f} | {size:,} bytes |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[10, 100_000])
    asyncio.run(main(parser.parse_args().sizes))
