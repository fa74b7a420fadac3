"""Measures speed: `python -m benchmarks.speed [PART ...]`.

It needs wrk, the `dev` and `bench` extras, and Linux.

The rows for the stack are left out unless `eval "$(scripts/stack up)"` has been run.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import latencies, rates
from tests.support.processes import Processes, free_port

PARTS = ("alone", "together", "gateway", "freshness", "agents", "scale")


async def main(options: argparse.Namespace, stand_in_url: str) -> None:
    seconds, parts = options.seconds, options.parts or PARTS
    modes = [False, True] if os.environ.pop("MIEN_KAFKA_BROKERS", None) else [False]
    for name in ("MIEN_MONGO_URL", "MIEN_REDIS_URL"):
        os.environ.pop(name, None)
    table = rates.Table(stand_in_url)
    for on_stack in modes if "alone" in parts else ():
        await rates.alone(table, seconds, on_stack=on_stack)
    if "together" in parts:
        await rates.together(table, seconds)
    if "gateway" in parts:
        added = await latencies.added_by_gateways(stand_in_url)
        both = ", ".join(f"{name} {ms:.1f} ms" for name, ms in added.items())
        print(
            f"| Added by the gateway | {both} | {added['Mien'] / added['TensorZero']:.1f} times |"
        )
    for on_stack in modes if "freshness" in parts else ():
        median, p99 = await latencies.vote_to_policy(2 * seconds, options.votes, on_stack=on_stack)
        where = "on the stack" if on_stack else "embedded"
        print(f"| A vote to its policy, {where} | median {median:.0f} ms | p99 {p99:.0f} ms |")
    if "agents" in parts:
        await rates.with_many_agents(table, seconds, options.agents)
    if "scale" in parts:
        peak = await rates.at_scale(table, seconds, options.records)
        print(f"| Peak memory of `mien up`, {options.records:,} stored | {peak} | |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Of {', '.join(PARTS)}.")
    parser.add_argument("--seconds", type=int, default=8, help="For each rate.")
    parser.add_argument("--votes", type=int, default=200, help="A second, for freshness.")
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--agents", type=int, default=10_000)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    with tempfile.TemporaryDirectory() as logs, Processes(Path(logs), shows_logs=False) as running:
        port = free_port()
        command = [sys.executable, "-m", "benchmarks.speed.stand_ins", str(port)]
        stand_in = asyncio.run(running.start(command, port=port).ready())
        asyncio.run(main(arguments, stand_in.url))
