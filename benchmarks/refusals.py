"""Measures what it costs `mien up` to refuse a body that is made to be expensive. It needs Linux.

python -m benchmarks.refusals
"""

import asyncio
import tempfile
import time
from pathlib import Path

import httpx

from mien import AsyncClient
from tests.support.harness import ADMIN_KEY
from tests.support.processes import Processes

CHAT, REPORT = "/v1/chat/completions", "/api/agents/a/interactions"


def listed(item: str, count: int) -> str:
    return f"[{','.join([item] * count)}]"


def fields(count: int) -> str:
    return "{" + ",".join(f'"{number:x}":0' for number in range(count)) + "}"


CASES = {
    "2 MB of zeros as messages": (CHAT, f'{{"model":"a","messages":{listed("0", 10**6)}}}'),
    "6 MB of the same": (CHAT, f'{{"model":"a","messages":{listed("0", 3 * 10**6)}}}'),
    "Just under the limit on values": (CHAT, f'{{"model":"a","messages":{listed("{}", 149_000)}}}'),
    "8 MB of empty lists, from a token": ("/api/feedback", listed("[]", 2_700_000)),
    "The same from a key": ("/api/feedback", listed("[]", 2_700_000)),
    "8 MB of empty strings": (REPORT, listed('""', 2_700_000)),
    "An 8 MB string of quotes that never ends": (REPORT, '"' + '\\",' * 2_700_000),
    "60,000 unknown fields": ("/api/agents", f'{{"sampleDialogues":{listed(fields(6000), 10)}}}'),
    "A batch with 290,000 unknown fields": (
        "/api/feedback/batch",
        f'{{"items":{listed(fields(290), 1000)}}}',
    ),
}


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


async def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Processes(Path(folder), shows_logs=False) as processes,
    ):
        variables = {"MIEN_DATA_DIR": folder, "MIEN_ADMIN_KEY": ADMIN_KEY, "XDG_STATE_HOME": folder}
        up = await processes.mien("up", variables=variables).ready()
        api, http = AsyncClient(up.url, ADMIN_KEY), httpx.AsyncClient(base_url=up.url, timeout=60)
        await api.create_agent("a")
        token, pid = (await api.decide("a")).feedback_token, up.popen.pid
        print("| Body | Status | Seconds | Added to the peak |\n|---|---|---|---|")
        for name, (path, body) in CASES.items():
            headers = {"Authorization": f"Bearer {token if 'token' in name else ADMIN_KEY}"}
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # the peak starts afresh
            before, started = peak_megabytes(pid), time.perf_counter()
            answer = await http.post(path, content=body, headers=headers)
            seconds, added = time.perf_counter() - started, peak_megabytes(pid) - before
            print(f"| {name} | {answer.status_code} | {seconds:.2f} | {added:.0f} MB |")


if __name__ == "__main__":
    asyncio.run(main())
