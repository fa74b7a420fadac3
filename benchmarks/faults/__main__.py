"""Runs the faults: `python -m benchmarks.faults`.

It needs the `dev` extra, and starts a stack of its own.

The full disk is a tmpfs, so it is left out for any user but root.
"""

import argparse
import asyncio
import os
from functools import partial

from benchmarks.faults import faults, suite

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument(
    "--only", default="", metavar="TEXT", help="The faults with this in their name."
)
options = parser.parse_args()
chosen = {name: fault for name, fault in faults.EVERY.items() if options.only in name}
if os.geteuid():
    chosen.pop(faults.FULL_DISK, None)

print("| Fault | Failed tries | Slowest answer | Caught up after |\n|---|---|---|---|")
votes = asyncio.run(suite.run(chosen, options.seed, partial(print, flush=True)))
print(f"\nEach of {votes:,} acknowledged votes was stored and counted once, and no version fell.")
