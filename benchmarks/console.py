"""Times the console's pages in Chromium, with 1,000 agents and a million records.

Run it with `python -m benchmarks.console --data DIR`. The first run fills DIR, and later ones reuse
it. A load is a new tab with an empty cache, until the page has all of its first data.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from playwright.async_api import Browser

from benchmarks.population import BUSIEST, populate
from mien import AsyncClient
from tests.support.browsers import WIDE, chromium

_KEY = "benchmark"
_LOADS = 5
# In the page, since a driver's own polling would be most of what was measured.
_WHEN_LOADED = """new Promise((done) => {
    const look = () => document.querySelector("main h1") && !document.querySelector(".skeleton")
        ? done([performance.now(), document.querySelector("main [role=alert]")?.textContent])
        : requestAnimationFrame(look);
    look();
})"""


async def load(browser: Browser, url: str) -> float:
    context = await browser.new_context(viewport=WIDE)
    page = await context.new_page()
    await page.goto(url, wait_until="commit")
    milliseconds, error = await page.evaluate(_WHEN_LOADED)
    await context.close()
    if error:
        sys.exit(f"{url}: {error}")
    return float(milliseconds)


async def measure(url: str, agents: int, records: int) -> None:
    async with AsyncClient(url, _KEY, timeout=300) as api:
        if not (await api.list_agents(limit=1)).items:
            started = time.monotonic()
            await populate(api, agents, records)
            print(f"Filled in {time.monotonic() - started:.0f} s")
        (record,) = (await api.list_feedback(BUSIEST, limit=1, has_text=True)).items
        summaries = (await api.list_summaries(limit=1000)).items
    print(f"{len(summaries):,} agents, {sum(one.feedback.total for one in summaries):,} ratings")
    pages = [
        *("overview?", "overview?span=hour", "agents?", "agents?q=999"),
        *(f"agents/{BUSIEST}/{tab}?" for tab in ("learning", "versions", "persona", "settings")),
        *(f"feedback/{BUSIEST}?{query}" for query in ("", "q=absent", f"record={record.id}")),
        *(f"{page}/{BUSIEST}?" for page in ("playground", "experiments", "training")),
        *("reviews?", "alerts?", "audit?", "featured?", "rules?"),
    ]
    print(f"{'Page':48} Median  Slowest")
    async with chromium() as browser:
        for page in pages:
            times = [await load(browser, f"{url}/#/{page}&key={_KEY}") for _ in range(_LOADS)]
            print(
                f"{page[:46]:48}{statistics.median(times):4.0f} ms  {max(times):4.0f} ms",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--agents", type=int, default=1000)
    parser.add_argument("--records", type=int, default=1_000_000)
    options = parser.parse_args()
    command = [sys.executable, "-m", "mien_cli", "up", "--port", "0", "--data", str(options.data)]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("MIEN_")}
    variables["MIEN_ADMIN_KEY"] = _KEY
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = next(word for word in server.stdout.readline().split() if "://" in word)
            asyncio.run(measure(url, options.agents, options.records))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
